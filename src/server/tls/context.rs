//! Turning the `tls-*` parameters into rustls's settings.

use std::sync::Arc;
use std::time::Duration;

use rustls::client::Resumption;
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::server::NoServerSessionStorage;
use rustls::sign::SingleCertAndKey;
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, ServerConfig, SupportedProtocolVersion};

use super::ciphers;
use super::files::{self, IdentityFiles};
use super::sessions::Sessions;
use super::trust::{Trust, Verifier};
use crate::config::{ClientCertificates, Config};

pub struct Context {
    pub(super) for_clients: Arc<ServerConfig>,
    pub(super) for_nodes: Arc<ServerConfig>,
    pub(super) outgoing: Arc<ClientConfig>,
}

impl Context {
    pub(super) fn load(config: &Config) -> Result<Self, String> {
        let versions = versions(&config.tls_protocols)?;
        let provider = Arc::new(provider(config, &versions)?);
        let authorities = files::authorities(config)?;
        if authorities.is_empty() && config.tls_auth_clients != ClientCertificates::No {
            return Err("checking clients' certificates needs tls-ca-cert-file or \
                        tls-ca-cert-dir; 'tls-auth-clients no' turns it off"
                .into());
        }
        let identity = |files: IdentityFiles<'_>| {
            files.load(&authorities, &provider).map(|key| Arc::new(SingleCertAndKey::from(key)))
        };
        let as_server = identity(IdentityFiles::of_server(config))?;
        let as_client = IdentityFiles::of_client(config).map_or(Ok(as_server.clone()), identity)?;
        let trust = Arc::new(Trust::new(&authorities, provider.signature_verification_algorithms));
        let verifier = |demand| Arc::new(Verifier { trust: Arc::clone(&trust), demand });

        let incoming = |demand, caches_sessions| {
            let mut server = ServerConfig::builder_with_provider(Arc::clone(&provider))
                .with_protocol_versions(&versions)
                .map_err(|error| error.to_string())?
                .with_client_cert_verifier(verifier(demand))
                .with_cert_resolver(as_server.clone());
            server.ignore_client_order = config.tls_prefer_server_ciphers;
            // The cache goes with the context, so no session outlives the trust that admitted it.
            let lifetime = Duration::from_secs(config.tls_session_cache_timeout);
            server.session_storage = match caches_sessions {
                true => Arc::new(Sessions::new(config.tls_session_cache_size, lifetime)),
                false => Arc::new(NoServerSessionStorage {}),
            };
            server.send_tls13_tickets = usize::from(caches_sessions);
            Ok::<_, String>(Arc::new(server))
        };
        let mut outgoing = ClientConfig::builder_with_provider(Arc::clone(&provider))
            .with_protocol_versions(&versions)
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(verifier(ClientCertificates::Required))
            .with_client_cert_resolver(as_client);
        outgoing.resumption = Resumption::disabled();
        Ok(Self {
            for_clients: incoming(config.tls_auth_clients, config.tls_session_caching)?,
            for_nodes: incoming(ClientCertificates::Required, false)?,
            outgoing: Arc::new(outgoing),
        })
    }
}

fn versions(setting: &[u8]) -> Result<Vec<&'static SupportedProtocolVersion>, String> {
    if setting.is_empty() {
        return Ok(vec![&TLS13, &TLS12]);
    }
    let mut versions = Vec::new();
    for word in String::from_utf8_lossy(setting).split_ascii_whitespace() {
        match word.to_ascii_lowercase().as_str() {
            "tlsv1.3" => versions.push(&TLS13),
            "tlsv1.2" => versions.push(&TLS12),
            "tlsv1" | "tlsv1.1" => tracing::warn!("tls-protocols: {word} is never offered"),
            _ => return Err(format!("tls-protocols: {word:?} is not a version of TLS")),
        }
    }
    if versions.is_empty() {
        return Err("tls-protocols must allow TLSv1.2 or TLSv1.3".into());
    }
    Ok(versions)
}

fn provider(
    config: &Config,
    versions: &[&SupportedProtocolVersion],
) -> Result<CryptoProvider, String> {
    let mut cipher_suites = Vec::new();
    if versions.contains(&&TLS13) {
        let chosen = ciphers::for_tls13(&String::from_utf8_lossy(&config.tls_ciphersuites));
        cipher_suites.extend(chosen.map_err(|problem| format!("tls-ciphersuites: {problem}"))?);
    }
    if versions.contains(&&TLS12) {
        let chosen = ciphers::for_tls12(&String::from_utf8_lossy(&config.tls_ciphers));
        cipher_suites.extend(chosen.map_err(|problem| format!("tls-ciphers: {problem}"))?);
    }
    Ok(CryptoProvider { cipher_suites, ..aws_lc_rs::default_provider() })
}
