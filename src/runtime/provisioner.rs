//! Evaluates the blocks of `local-exec` provisioners, and runs them.

use super::{Event, Place, Run};
use crate::addr::ObjectAddr;
use crate::config::Provisioner;
use crate::diag::Diagnostics;
use crate::provider::local_exec;
use crate::value::Value;

impl Run {
    pub async fn provisioner_config(
        &self,
        place: &Place<'_>,
        provisioner: &Provisioner,
    ) -> Result<Value, Diagnostics> {
        self.evaluate_body(place, &provisioner.body, &local_exec::schema()).await
    }

    /// Runs them in order, up to the first that fails and does not say to go on.
    pub async fn provision(
        &self,
        place: &Place<'_>,
        address: &ObjectAddr,
        provisioners: Vec<&Provisioner>,
    ) -> Result<(), Diagnostics> {
        for provisioner in provisioners {
            let block = self.provisioner_config(place, provisioner).await?;
            let output = |line: &str| {
                self.emit(|| Event::Output { address: address.clone(), line: line.to_owned() });
            };
            let abort = async {
                tokio::select! {
                    () = self.stop.aborted() => "was aborted",
                    why = self.patience_ends() => why,
                }
            };
            let command = local_exec::run(&block, &self.settings.process, output, abort);
            let Err(error) = Box::pin(command).await else { continue };
            let error = error.at(&provisioner.body.span).about(address);
            if !provisioner.continue_on_failure {
                return Err(error.into());
            }
            self.warn(error);
        }
        Ok(())
    }
}
