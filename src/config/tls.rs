//! The values of the `tls-*` parameters that are choices.

use super::Config;
use super::syntax::Choice;

/// What a TLS client is asked to prove.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClientCertificates {
    No,
    Required,
    Optional,
}

pub const CLIENT_CERTIFICATES: Choice<ClientCertificates> = Choice(&[
    ("no", ClientCertificates::No),
    ("yes", ClientCertificates::Required),
    ("optional", ClientCertificates::Optional),
]);

/// Whether a certificate's common name logs its client in.
pub const USER_FIELDS: Choice<bool> = Choice(&[("CN", true), ("off", false)]);

impl Config {
    /// Certificates are read, and the `tls-*` parameters judged, only while this holds.
    pub fn uses_tls(&self) -> bool {
        self.tls_port != 0 || self.tls_replication || self.tls_cluster
    }
}
