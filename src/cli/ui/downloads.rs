//! Downloads as they happen: a line for each, and on a terminal a bar for each too.

use super::Ui;
use super::console::Bar;
use crate::environment;
use indicatif::HumanBytes;
use opgraph::diag::printable;
use opgraph::install::{Dependency, InstallEvent, Installer};
use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::sync::mpsc;
use std::time::Duration;

const TICK: Duration = Duration::from_millis(50);
const BAR_WIDTH: u64 = 20;

#[derive(Default)]
struct Transfer {
    received: u64,
    total: Option<u64>,
}

pub struct Downloads<'a> {
    ui: &'a Ui,
    events: mpsc::Receiver<(Dependency, InstallEvent)>,
    has_bar: bool,
    started: u64,
    running: BTreeMap<Dependency, Transfer>,
}

impl<'a> Downloads<'a> {
    /// Gives back the installer, with its events coming here.
    pub fn watch(ui: &'a Ui, installer: Installer) -> (Self, Installer) {
        let (sender, events) = mpsc::channel();
        let installer = installer.on_event(move |dependency, event| {
            let _ = sender.send((dependency.clone(), event.clone()));
        });
        let has_bar =
            !ui.streams_json && io::stdout().is_terminal() && !environment::has_dumb_terminal();
        (Self { ui, events, has_bar, started: 0, running: BTreeMap::new() }, installer)
    }

    /// Shows events until the call that sends them ends.
    pub async fn during<T>(mut self, call: impl Future<Output = T>) -> T {
        let mut call = std::pin::pin!(call);
        loop {
            let ended = tokio::time::timeout(TICK, &mut call).await;
            while let Ok((dependency, event)) = self.events.try_recv() {
                self.handle(dependency, event);
            }
            if let Ok(result) = ended {
                self.ui.console.set_bar(None);
                return result;
            }
            if self.has_bar && self.started > 0 {
                self.ui.console.set_bar(Some(self.bar()));
            }
        }
    }

    fn handle(&mut self, dependency: Dependency, event: InstallEvent) {
        match event {
            InstallEvent::Started { version, from, .. } => {
                let version = version.map(|version| format!(" {version}")).unwrap_or_default();
                self.ui.say(&format!("Fetching {dependency}{version} from {from}"));
                self.started += 1;
                self.running.insert(dependency, Transfer::default());
            }
            InstallEvent::Progress { received, total, .. } => {
                self.running.insert(dependency, Transfer { received, total });
            }
            InstallEvent::Retrying { cause, .. } => {
                self.ui.say(&format!("{cause}. Trying again for {dependency}."));
            }
            InstallEvent::Finished { .. } => {
                self.running.remove(&dependency);
            }
            _ => {}
        }
    }

    fn bar(&self) -> Bar {
        let mut running = String::new();
        for (dependency, Transfer { received, total }) in &self.running {
            let filled = (received * BAR_WIDTH).checked_div(total.unwrap_or(0)).unwrap_or(0);
            let filled = "=".repeat(filled.min(BAR_WIDTH) as usize);
            // Git says nothing of its size, and "0 B" would look like a stall.
            let size =
                if *received == 0 { String::new() } else { HumanBytes(*received).to_string() };
            let name = dependency.to_string();
            let width = BAR_WIDTH as usize;
            running += &format!("\n  [{filled:width$}] {size:>10}  {}", printable(&name));
        }
        let done = self.started.saturating_sub(self.running.len() as u64);
        Bar { done, total: Some(self.started), running }
    }
}
