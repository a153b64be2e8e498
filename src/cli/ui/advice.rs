//! What to do about a fault, in terms of this command's flags. The library knows nothing of them.

use opgraph::diag::{Code, Diagnostic};

/// The diagnostic, with any advice as the last paragraph of its detail.
pub fn advised(diagnostic: &Diagnostic) -> Diagnostic {
    let advised = diagnostic.clone();
    match advice(diagnostic) {
        Some(advice) => advised.with_detail(format!("{}\n\n{advice}", diagnostic.detail()).trim()),
        None => advised,
    }
}

fn advice(diagnostic: &Diagnostic) -> Option<String> {
    let mentions = |words: &str| diagnostic.detail().contains(words);
    let address = diagnostic.subject().and_then(|address| shlex::try_quote(address).ok());
    let address = address.as_deref().unwrap_or("ADDRESS");
    let advice = match diagnostic.code() {
        _ if diagnostic.deferral().is_some() => {
            "With -allow-deferral, opgraph applies what it can and then plans this again."
        }
        Code::StalePlan if mentions("Resume that") => "`opgraph apply -resume FILE` does that.",
        Code::MoveNotTargeted => "Give -target for both the old address and the new one.",
        Code::MissingVariable => {
            "Give a value with -var, with -var-file, or in a TF_VAR_ environment variable."
        }
        Code::ModuleNotInstalled | Code::ProviderNotInstalled => "Run `opgraph init`.",
        Code::LockedVersion => "Run `opgraph init -upgrade` to select another version.",
        Code::LockFileOutdated => "Run `opgraph init` without -lockfile=readonly to record that.",
        Code::LockMismatch => "`opgraph providers lock` records this platform's checksums.",
        Code::Unreachable if mentions("filesystem_mirror") => {
            "`opgraph providers mirror DIR` fills a folder where there is a network, for \
             `opgraph init -plugin-dir=DIR`."
        }
        Code::PendingOperation => {
            return Some(format!(
                "`opgraph state pending` lists such calls.\n\
                 `opgraph import {address} ID` imports an object.\n\
                 `opgraph state pending -clear {address}` clears an entry."
            ));
        }
        Code::StateLocked if mentions("lock ID") => {
            "Wait for that run to end, or let -lock-timeout=DURATION do the waiting. \
             If it has died and left its lock behind, run `opgraph force-unlock ID`."
        }
        Code::StateLocked => {
            "Wait for that run to end, or let -lock-timeout=DURATION do the waiting."
        }
        Code::StateUnwritable if mentions(" is saved in ") => {
            "`opgraph state push FILE` does that."
        }
        _ => return None,
    };
    Some(advice.to_owned())
}
