//! Reading certificates and keys.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use memchr::memmem;
use pkcs8::EncryptedPrivateKeyInfoRef;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer};
use rustls::sign::CertifiedKey;

use super::trust::parse;
use crate::config::Config;

/// Stops a data file, named by mistake, from being read whole.
const MAX_FILE_LEN: u64 = 16 << 20;
const MAX_CHAIN_LEN: usize = 8;

type Certificates = Vec<CertificateDer<'static>>;

/// The parameters that name a certificate and its key.
pub struct IdentityFiles<'a> {
    /// What their names begin with.
    prefix: &'static str,
    certificate: &'a Option<PathBuf>,
    key: &'a Option<PathBuf>,
    password: &'a [u8],
}

impl<'a> IdentityFiles<'a> {
    pub fn of_server(config: &'a Config) -> Self {
        Self {
            prefix: "tls",
            certificate: &config.tls_cert_file,
            key: &config.tls_key_file,
            password: &config.tls_key_file_pass,
        }
    }

    pub fn of_client(config: &'a Config) -> Option<Self> {
        let (certificate, key) = (&config.tls_client_cert_file, &config.tls_client_key_file);
        let password = &config.tls_client_key_file_pass;
        // As in Redis, the pair can be set one at a time, and counts once it is whole.
        (certificate.is_some() && key.is_some()).then_some(Self {
            prefix: "tls-client",
            certificate,
            key,
            password,
        })
    }

    pub fn load(
        &self,
        authorities: &[CertificateDer<'static>],
        provider: &CryptoProvider,
    ) -> Result<CertifiedKey, String> {
        let prefix = self.prefix;
        let (Some(certificate_path), Some(key_path)) = (self.certificate, self.key) else {
            return Err(format!("{prefix}-cert-file and {prefix}-key-file must both be set"));
        };
        let mut chain = certificates(certificate_path)
            .map_err(in_file(format!("{prefix}-cert-file"), certificate_path))?;
        let in_key_file = || in_file(format!("{prefix}-key-file"), key_path);
        let key = self.private_key(key_path).map_err(in_key_file())?;
        let key = provider.key_provider.load_private_key(key).map_err(|_| {
            in_key_file()(
                "the key must be RSA of 2048 to 8192 bits, ECDSA on P-256, P-384 or P-521, \
                 or Ed25519"
                    .into(),
            )
        })?;

        // rustls's own comparison cannot read a version 1 certificate.
        let own = parse(&chain[0]).map_err(|error| error.to_string())?;
        if key.public_key().is_some_and(|public| *public != *own.public_key().raw) {
            let problem =
                format!("it is not the key of the first certificate in {certificate_path:?}");
            return Err(in_key_file()(problem));
        }
        if !own.validity().is_valid() {
            let (from, to) = (own.validity().not_before, own.validity().not_after);
            tracing::warn!("{certificate_path:?} is valid only from {from} to {to}");
        }
        if chain.len() == 1 {
            add_intermediates(&mut chain, authorities);
        }
        Ok(CertifiedKey::new(chain, key))
    }

    fn private_key(&self, path: &Path) -> Result<PrivateKeyDer<'static>, String> {
        let text = read(path)?;
        if memmem::find(&text, b"Proc-Type: 4,ENCRYPTED").is_some() {
            return Err("it has OpenSSL's old encryption; convert it with \
                        'openssl pkcs8 -topk8 -in OLD -out NEW'"
                .into());
        }
        if memmem::find(&text, b"BEGIN ENCRYPTED PRIVATE KEY").is_none() {
            return PrivateKeyDer::from_pem_slice(&text).map_err(explain("private key"));
        }
        let password_name = format!("{}-key-file-pass", self.prefix);
        if self.password.is_empty() {
            return Err(format!("it is encrypted, and {password_name} is not set"));
        }
        // The PEM reader skips sections whose labels it does not know.
        let text = String::from_utf8_lossy(&text).replace("ENCRYPTED PRIVATE KEY", "PRIVATE KEY");
        let sealed =
            PrivatePkcs8KeyDer::from_pem_slice(text.as_bytes()).map_err(explain("private key"))?;
        let sealed = EncryptedPrivateKeyInfoRef::try_from(sealed.secret_pkcs8_der())
            .map_err(|error| format!("its encryption is not supported: {error}"))?;
        let key = sealed
            .decrypt(self.password)
            .map_err(|error| format!("{password_name} does not decrypt it: {error}"))?;
        Ok(PrivatePkcs8KeyDer::from(key.as_bytes().to_vec()).into())
    }
}

/// OpenSSL completes a lone certificate's chain from the trusted ones, and setups rely on that.
fn add_intermediates(chain: &mut Certificates, authorities: &[CertificateDer<'static>]) {
    let issuer_of = |child: &CertificateDer<'_>| {
        let child = parse(child).ok()?;
        authorities.iter().find(|candidate| {
            parse(candidate).is_ok_and(|candidate| {
                let name = candidate.subject().as_raw();
                name == child.issuer().as_raw() && name != candidate.issuer().as_raw()
            })
        })
    };
    while chain.len() < MAX_CHAIN_LEN
        && let Some(issuer) = chain.last().and_then(issuer_of)
    {
        chain.push(issuer.clone());
    }
}

/// The certificates of `tls-ca-cert-file` and `tls-ca-cert-dir`.
pub fn authorities(config: &Config) -> Result<Certificates, String> {
    let mut all = Vec::new();
    if let Some(path) = &config.tls_ca_cert_file {
        all = certificates(path).map_err(in_file("tls-ca-cert-file", path))?;
    }
    if let Some(folder) = &config.tls_ca_cert_dir {
        let in_folder = || in_file("tls-ca-cert-dir", folder);
        let entries = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        for entry in entries.map_err(|error| in_folder()(error.to_string()))? {
            let path = entry.path();
            // Removing a certificate leaves its link behind.
            if entry.file_name().to_str().is_some_and(is_hash_name) && path.exists() {
                all.extend(certificates(&path).map_err(in_file("tls-ca-cert-dir", &path))?);
            }
        }
        if all.is_empty() {
            return Err(in_folder()("it has no certificates named by 'openssl rehash'".into()));
        }
    }
    Ok(all)
}

/// Such as `9d66eef0.0`. OpenSSL trusts no other file of a directory.
fn is_hash_name(name: &str) -> bool {
    name.split_once('.').is_some_and(|(hash, number)| {
        hash.len() == 8 && hex::decode(hash).is_ok() && number.parse::<u32>().is_ok()
    })
}

/// Returns at least one, and only ones that parse.
fn certificates(path: &Path) -> Result<Certificates, String> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read(path)?).collect();
    let found = found
        .and_then(|found| if found.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(found) })
        .map_err(explain("certificate"))?;
    match found.iter().position(|certificate| parse(certificate).is_err()) {
        Some(index) => Err(format!("certificate {} is malformed", index + 1)),
        None => Ok(found),
    }
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    // Opening a pipe would stop the server until somebody wrote to it.
    let metadata = fs::metadata(path).map_err(|error| error.to_string())?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_LEN {
        return Err(format!("it is not a regular file of at most {} MiB", MAX_FILE_LEN >> 20));
    }
    let mut text = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_FILE_LEN).read_to_end(&mut text));
    read.map_err(|error| error.to_string())?;
    Ok(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text).to_vec())
}

fn in_file(parameter: impl Display, path: &Path) -> impl FnOnce(String) -> String {
    move |problem| format!("{parameter} {path:?}: {problem}")
}

/// The reader's own messages may quote the file, which may hold a key.
fn explain(wanted: &str) -> impl FnOnce(pem::Error) -> String {
    move |error| match error {
        pem::Error::NoItemsFound => format!("it holds no {wanted} in PEM format"),
        _ => "its PEM is damaged or cut short".into(),
    }
}
