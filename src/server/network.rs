//! Listeners and TLS settings, which change together or not at all.

use super::StartError;
use super::listener::Listeners;
use super::tls::Tls;
use crate::config::{Config, SetError};

#[derive(Default)]
pub struct Network {
    pub listeners: Listeners,
    pub tls: Tls,
}

impl Network {
    pub fn open(&self, config: &Config) -> Result<(), StartError> {
        self.tls.install(self.tls.prepare(config).map_err(StartError::Tls)?);
        self.listeners.open(config)
    }

    /// Setting any `tls-*` parameter reads the files again, which is how certificates are renewed.
    pub fn apply(&self, config: &Config, named: &[&'static str]) -> Result<(), SetError> {
        let mut context = None;
        if let Some(name) = named.iter().find(|name| name.starts_with("tls-")) {
            let prepared = self.tls.prepare(config).map_err(StartError::Tls);
            let reason = "Unable to update TLS configuration. Check server logs.";
            context = Some(prepared.map_err(refusal(name, reason))?);
        }
        // `tls-cluster` says which port the bus's is counted from.
        let moves_listeners =
            |name: &&&str| ["bind", "port", "tls-port", "tls-cluster"].contains(name);
        if let Some(name) = named.iter().find(moves_listeners) {
            let reason = match *name {
                "bind" => "Failed to bind to specified addresses.",
                _ => "Unable to listen on this port. Check server logs.",
            };
            self.listeners.rebind(config).map_err(refusal(name, reason))?;
        }
        if let Some(context) = context {
            self.tls.install(context);
        }
        Ok(())
    }
}

/// The cause is only logged, since it tells of the host's files.
pub fn refusal<E: std::fmt::Display>(name: &str, reason: &str) -> impl FnOnce(E) -> SetError {
    move |cause| {
        tracing::warn!("CONFIG SET {name}: {cause}");
        SetError::Refused { name: name.into(), reason: reason.into() }
    }
}
