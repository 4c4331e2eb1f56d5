//! Deciding whether a peer's certificate is trusted.
//!
//! webpki checks chains. It refuses two kinds of certificate that OpenSSL takes and that are common
//! with Redis, so those have narrow rules here: a self-signed one that is itself listed as trusted,
//! and a version 1 one, which `openssl x509 -req` makes unless it is given extensions. It also ignores
//! key usage, and what a trusted certificate says of its own limits, so those are checked here.

use std::fmt;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{
    CertificateDer, ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer,
    TrustAnchor, UnixTime,
};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{
    CertificateError, DigitallySignedStruct, DistinguishedName, Error, OtherError, PeerMisbehaved,
    SignatureScheme,
};
use webpki::{EndEntityCert, KeyUsage, RawPublicKeyEntity, VerifiedPath};
use x509_parser::prelude::{FromDer, ParsedExtension, X509Certificate, X509Version};

use crate::config::ClientCertificates;

pub fn parse<'a>(der: &'a CertificateDer<'_>) -> Result<X509Certificate<'a>, Error> {
    match X509Certificate::from_der(der) {
        Ok(([], certificate)) => Ok(certificate),
        _ => Err(CertificateError::BadEncoding.into()),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Client,
    Server,
}

struct Authority {
    certificate: CertificateDer<'static>,
    /// Absent if the certificate may not sign others.
    anchor: Option<TrustAnchor<'static>>,
    /// What it may be, or vouch for.
    roles: Vec<Role>,
    most_intermediates: Option<u32>,
    /// In Unix seconds.
    validity: std::ops::RangeInclusive<i64>,
}

impl Authority {
    fn new(der: &CertificateDer<'static>) -> Option<Self> {
        let certificate = parse(der).ok()?;
        let is_understood = |extension: &ParsedExtension<'_>| {
            !extension.unsupported() && extension.error().is_none()
        };
        if certificate
            .extensions()
            .iter()
            .any(|it| it.critical && !is_understood(it.parsed_extension()))
        {
            return None;
        }
        let constraints = certificate.basic_constraints().ok()?;
        let roles = [Role::Client, Role::Server].into_iter();
        let is_old_root = certificate.version() == X509Version::V1
            && certificate.subject().as_raw() == certificate.issuer().as_raw();
        let may_sign = match certificate.key_usage().ok()? {
            Some(usage) => usage.value.key_cert_sign() && certificate.is_ca(),
            None => certificate.is_ca() || is_old_root,
        };
        let anchor = webpki::anchor_from_trusted_cert(der).ok().filter(|_| may_sign);
        Some(Self {
            certificate: der.clone(),
            anchor: anchor.map(|anchor| anchor.to_owned()),
            roles: roles.filter(|role| has_purpose(&certificate, *role)).collect(),
            most_intermediates: constraints.and_then(|it| it.value.path_len_constraint),
            validity: validity(&certificate),
        })
    }
}

fn validity(certificate: &X509Certificate<'_>) -> std::ops::RangeInclusive<i64> {
    certificate.validity().not_before.timestamp()..=certificate.validity().not_after.timestamp()
}

pub struct Trust {
    authorities: Vec<Authority>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Trust {
    pub fn new(trusted: &[CertificateDer<'static>], algorithms: WebPkiSupportedAlgorithms) -> Self {
        Self { authorities: trusted.iter().filter_map(Authority::new).collect(), algorithms }
    }

    fn check(
        &self,
        der: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        role: Role,
        now: UnixTime,
    ) -> Result<(), Error> {
        let certificate = parse(der)?;
        let seconds = now.as_secs() as i64;
        match validity(&certificate) {
            valid if seconds < *valid.start() => return Err(CertificateError::NotValidYet.into()),
            valid if seconds > *valid.end() => return Err(CertificateError::Expired.into()),
            _ => {}
        }
        if !has_purpose(&certificate, role) || !has_key_for(&certificate, role) {
            return Err(CertificateError::InvalidPurpose.into());
        }
        let current = (self.authorities.iter())
            .filter(|each| each.validity.contains(&seconds) && each.roles.contains(&role));
        let is_self_issued = certificate.subject().as_raw() == certificate.issuer().as_raw();
        if is_self_issued && current.clone().any(|each| each.certificate == *der) {
            return Ok(());
        }
        if certificate.version() == X509Version::V1 {
            return self.check_version_1(&certificate, current);
        }
        let anchors: Vec<_> = current.clone().filter_map(|each| each.anchor.clone()).collect();
        let usage = match role {
            Role::Client => KeyUsage::client_auth(),
            Role::Server => KeyUsage::server_auth(),
        };
        let end = EndEntityCert::try_from(der).map_err(refusal)?;
        let path = end.verify_for_usage(
            self.algorithms.all,
            &anchors,
            intermediates,
            now,
            usage,
            None,
            Some(&|path| check_issuers(path, current.clone())),
        );
        path.map(drop).map_err(refusal)
    }

    /// Such a certificate has no extensions to check. A trusted CA must have signed it directly.
    fn check_version_1<'a>(
        &self,
        certificate: &X509Certificate<'_>,
        authorities: impl Iterator<Item = &'a Authority>,
    ) -> Result<(), Error> {
        let declared = certificate.tbs_certificate.signature.oid().as_bytes();
        if !certificate.extensions().is_empty() {
            return Err(CertificateError::BadEncoding.into());
        }
        // An identifier begins with the tag and length of its OID.
        let algorithms = self.algorithms.all.iter().copied().filter(|algorithm| {
            matches!(&*algorithm.signature_alg_id(), [_, len, rest @ ..]
                if rest.get(..usize::from(*len)) == Some(declared))
        });
        let mut error = CertificateError::UnknownIssuer;
        for authority in authorities {
            if authority.anchor.as_ref().is_none_or(|anchor| anchor.name_constraints.is_some()) {
                continue;
            }
            let issuer = parse(&authority.certificate)?;
            if issuer.subject().as_raw() == certificate.issuer().as_raw() {
                let (signed, signature) =
                    (certificate.tbs_certificate.as_ref(), &certificate.signature_value.data);
                if has_signed(&issuer, algorithms.clone(), signed, signature) {
                    return Ok(());
                }
                error = CertificateError::BadSignature;
            }
        }
        Err(error.into())
    }

    fn check_tls12_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let offered = self.algorithms.mapping.iter().find(|(scheme, _)| *scheme == signed.scheme);
        let (_, algorithms) =
            offered.ok_or(PeerMisbehaved::SignedHandshakeWithUnadvertisedSigScheme)?;
        match has_signed(&parse(der)?, algorithms.iter().copied(), message, signed.signature()) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn check_tls13_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = SubjectPublicKeyInfoDer::from(parse(der)?.tbs_certificate.subject_pki.raw);
        verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }
}

fn has_signed(
    signer: &X509Certificate<'_>,
    mut algorithms: impl Iterator<Item = &'static dyn SignatureVerificationAlgorithm>,
    message: &[u8],
    signature: &[u8],
) -> bool {
    let key = SubjectPublicKeyInfoDer::from(signer.public_key().raw);
    RawPublicKeyEntity::try_from(&key).is_ok_and(|key| {
        algorithms.any(|algorithm| key.verify_signature(algorithm, message, signature).is_ok())
    })
}

fn has_purpose(certificate: &X509Certificate<'_>, role: Role) -> bool {
    certificate.extended_key_usage().is_ok_and(|purposes| {
        purposes.is_none_or(|purposes| match role {
            Role::Client => purposes.value.client_auth,
            Role::Server => purposes.value.server_auth,
        })
    })
}

/// By OpenSSL's rule, which is wider than signing a handshake needs.
fn has_key_for(certificate: &X509Certificate<'_>, role: Role) -> bool {
    certificate.key_usage().is_ok_and(|usage| {
        usage.map(|usage| usage.value).is_none_or(|usage| {
            usage.digital_signature()
                || usage.key_agreement()
                || (role == Role::Server && usage.key_encipherment())
        })
    })
}

fn check_issuers<'a>(
    path: &VerifiedPath<'_>,
    mut authorities: impl Iterator<Item = &'a Authority>,
) -> Result<(), webpki::Error> {
    let may_sign = |der: CertificateDer<'_>| {
        parse(&der).is_ok_and(|issuer| {
            issuer.key_usage().is_ok_and(|usage| usage.is_none_or(|it| it.value.key_cert_sign()))
        })
    };
    let count = path.intermediate_certificates().count();
    let allows_path = |authority: &Authority| {
        authority.anchor.as_ref() == Some(path.anchor())
            && authority.most_intermediates.is_none_or(|most| count <= most as usize)
    };
    if !path.intermediate_certificates().all(|issuer| may_sign(issuer.der())) {
        Err(webpki::Error::EndEntityUsedAsCa)
    } else if !authorities.any(allows_path) {
        Err(webpki::Error::PathLenConstraintViolated)
    } else {
        Ok(())
    }
}

/// The kind of error picks the alert that the peer is sent.
fn refusal(error: webpki::Error) -> Error {
    Error::InvalidCertificate(match error {
        webpki::Error::UnknownIssuer => CertificateError::UnknownIssuer,
        webpki::Error::InvalidSignatureForPublicKey => CertificateError::BadSignature,
        webpki::Error::RequiredEkuNotFoundContext(_) => CertificateError::InvalidPurpose,
        other => CertificateError::Other(OtherError(Arc::new(other))),
    })
}

pub struct Verifier {
    pub trust: Arc<Trust>,
    /// What is asked of clients. A server always shows a certificate.
    pub demand: ClientCertificates,
}

impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verifier").field("demand", &self.demand).finish_non_exhaustive()
    }
}

/// The methods that rustls's two traits have in common.
macro_rules! signature_methods {
    () => {
        fn verify_tls12_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer<'_>,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            self.trust.check_tls12_signature(message, certificate, signed)
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer<'_>,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            self.trust.check_tls13_signature(message, certificate, signed)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            self.trust.algorithms.supported_schemes()
        }
    };
}

impl ClientCertVerifier for Verifier {
    signature_methods!();

    fn offer_client_auth(&self) -> bool {
        self.demand != ClientCertificates::No
    }

    fn client_auth_mandatory(&self) -> bool {
        self.demand == ClientCertificates::Required
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        self.trust.check(certificate, intermediates, Role::Client, now)?;
        Ok(ClientCertVerified::assertion())
    }
}

impl ServerCertVerifier for Verifier {
    signature_methods!();

    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.trust.check(certificate, intermediates, Role::Server, now)?;
        Ok(ServerCertVerified::assertion())
    }
}
