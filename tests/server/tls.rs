//! TLS, with certificates that are made here.

use std::fs;
use std::io::{self, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, CustomExtension, DnType,
    ExtendedKeyUsagePurpose, IsCa, KeyPair, KeyUsagePurpose, date_time_ymd,
};
use ruddle::config::Config;
use ruddle::server::tls::Tls;
use rustls::pki_types::PrivateKeyDer;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    CipherSuite, ClientConfig, ClientConnection, HandshakeKind, RootCertStore, StreamOwned,
};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::start;
use crate::support::process::{Server, free_port, ruddle, wait_until};
use crate::support::wire::{Connection, Reply, encode};

type Identity = CertifiedIssuer<'static, KeyPair>;

fn certify(name: &str, by: Option<&Identity>, edit: fn(&mut CertificateParams)) -> Identity {
    let mut params = CertificateParams::new(["localhost".into()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, name);
    edit(&mut params);
    let key = KeyPair::generate().unwrap();
    match by {
        Some(issuer) => CertifiedIssuer::signed_by(params, key, issuer).unwrap(),
        None => CertifiedIssuer::self_signed(params, key).unwrap(),
    }
}

fn as_authority(params: &mut CertificateParams) {
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
}

fn issue(name: &str, by: &Identity) -> Identity {
    certify(name, Some(by), |_| {})
}

/// Writes `ca.crt`, `tls.crt` and `tls.key` for a new authority, which it returns.
fn write_files(folder: &TempDir) -> Identity {
    let authority = certify("authority", None, as_authority);
    let own = issue("server", &authority);
    fs::write(folder.path().join("ca.crt"), authority.pem()).unwrap();
    fs::write(folder.path().join("tls.crt"), own.pem()).unwrap();
    fs::write(folder.path().join("tls.key"), own.key().serialize_pem()).unwrap();
    authority
}

const FILES: &str = "--tls-cert-file tls.crt --tls-key-file tls.key --tls-ca-cert-file ca.crt";

struct Setup {
    server: Server,
    admin: Connection,
    folder: TempDir,
    authority: Identity,
    port: u16,
}

impl Setup {
    fn new(settings: &str) -> Self {
        let (folder, port) = (TempDir::new().unwrap(), free_port());
        let authority = write_files(&folder);
        let arguments = format!("--save --tls-port {port} {FILES} {settings}");
        let arguments: Vec<_> = arguments.split_whitespace().collect();
        let server = Server::start_in(ruddle(), folder.path(), &arguments);
        Self { admin: server.connect(), server, folder, authority, port }
    }

    fn settings(&self, identity: Option<&Identity>) -> Arc<ClientConfig> {
        self.settings_with(identity.as_slice())
    }

    /// The chain starts with the client's own certificate.
    fn settings_with(&self, chain: &[&Identity]) -> Arc<ClientConfig> {
        let mut roots = RootCertStore::empty();
        roots.add(self.authority.der().clone()).unwrap();
        let provider = rustls::crypto::aws_lc_rs::default_provider();
        let builder = ClientConfig::builder_with_provider(provider.into());
        let builder =
            builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
        Arc::new(match chain.first() {
            None => builder.with_no_client_auth(),
            Some(identity) => {
                let key = PrivateKeyDer::Pkcs8(identity.key().serialize_der().into());
                let chain = chain.iter().map(|each| each.der().clone()).collect();
                // Put together by hand, since the builder refuses some certificates itself.
                let key = rustls::crypto::aws_lc_rs::sign::any_supported_type(&key).unwrap();
                let own = SingleCertAndKey::from(CertifiedKey::new(chain, key));
                builder.with_client_cert_resolver(Arc::new(own))
            }
        })
    }

    fn socket(&self) -> TcpStream {
        let connection = Connection::open((Ipv4Addr::LOCALHOST, self.port).into()).unwrap();
        connection.stream().try_clone().unwrap()
    }

    fn open(&self, settings: Arc<ClientConfig>) -> Client {
        let session = ClientConnection::new(settings, "localhost".try_into().unwrap()).unwrap();
        Client(BufReader::new(StreamOwned::new(session, self.socket())))
    }

    fn client(&self) -> Client {
        self.open(self.settings(Some(&issue("client", &self.authority))))
    }

    fn admits(&self, identity: Option<&Identity>) -> bool {
        self.open(self.settings(identity)).is_served()
    }

    #[track_caller]
    fn set(&mut self, settings: &str) {
        assert_eq!(self.admin.say(&format!("CONFIG SET {settings}")), Reply::ok());
    }
}

struct Client(BufReader<StreamOwned<ClientConnection, TcpStream>>);

impl Client {
    fn send(&mut self, request: &[&str]) -> io::Result<()> {
        let mut bytes = Vec::new();
        encode(request, &mut bytes);
        self.0.get_mut().write_all(&bytes)?;
        self.0.get_mut().flush()
    }

    fn call(&mut self, request: &[&str]) -> io::Result<Reply> {
        self.send(request)?;
        Reply::read(&mut self.0)
    }

    fn is_served(&mut self) -> bool {
        self.call(&["PING"]).is_ok_and(|reply| reply.text() == Some("PONG"))
    }

    fn session(&mut self) -> &ClientConnection {
        assert!(self.is_served());
        &self.0.get_ref().conn
    }
}

#[test]
fn replies_that_outrun_the_socket_arrive_whole_and_then_it_closes_cleanly() {
    let setup = Setup::new("");
    let mut client = setup.client();
    let value = "0123456789".repeat(1_000_000);
    assert_eq!(client.call(&["SET", "k", &value]).unwrap(), Reply::ok());
    assert!(client.call(&["GET", "k"]).unwrap().text() == Some(&value));
    client.send(&["GET", "k"]).and_then(|()| client.send(&["QUIT"])).unwrap();
    let mut rest = String::new();
    client.0.read_to_string(&mut rest).unwrap();
    assert!(rest == format!("$10000000\r\n{value}\r\n+OK\r\n"));
}

#[test]
fn a_pipelines_replies_are_one_record() {
    let setup = Setup::new("");
    let mut client = setup.client();
    assert!(client.is_served());
    client.0.get_mut().write_all(&b"PING\r\n".repeat(16)).unwrap();
    let mut header = [0; 5];
    client.0.get_mut().sock.read_exact(&mut header).unwrap();
    // A record also holds its type and a 16-byte tag.
    assert_eq!(u16::from_be_bytes([header[3], header[4]]), 16 * 7 + 1 + 16);
}

#[test]
fn clients_certificates_are_checked_as_configured() {
    let mut setup = Setup::new("");
    let authority = &setup.authority;
    let good = issue("client", authority);
    let bad = [
        issue("client", &certify("authority", None, as_authority)),
        certify("authority", None, as_authority),
        certify("old", Some(authority), |params| params.not_after = date_time_ymd(2001, 1, 1)),
        certify("server", Some(authority), |params| {
            params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        }),
    ];
    for protocol in ["TLSv1.2", "TLSv1.3"] {
        for (demand, without, with_bad) in
            [("yes", false, false), ("optional", true, false), ("no", true, true)]
        {
            setup.set(&format!("tls-protocols {protocol} tls-auth-clients {demand}"));
            assert!(setup.admits(Some(&good)));
            assert_eq!(setup.admits(None), without);
            assert_eq!(bad.each_ref().map(|bad| setup.admits(Some(bad))), [with_bad; 4]);
        }
    }
}

#[test]
fn a_trusted_certificate_signs_for_others_only_as_a_current_authority() {
    let mut setup = Setup::new("");
    let plain = certify("plain", None, |params| params.is_ca = IsCa::ExplicitNoCa);
    let expired = certify("expired", None, |params| {
        as_authority(params);
        params.not_after = date_time_ymd(2001, 1, 1);
    });
    fs::write(setup.folder.path().join("ca.crt"), plain.pem() + &expired.pem()).unwrap();
    setup.set("tls-ca-cert-file ca.crt");
    assert!(setup.admits(Some(&plain)));
    assert!(!setup.admits(Some(&issue("client", &plain))));
    assert!(!setup.admits(Some(&issue("client", &expired))));
}

#[test]
fn every_certificate_of_a_chain_is_held_to_its_limits() {
    type Edit = fn(&mut CertificateParams);
    let mut setup = Setup::new("");
    let mut admits = |root: Edit, middle: Edit, own: Edit| {
        let root = certify("root", None, root);
        let middle = certify("middle", Some(&root), middle);
        let own = certify("client", Some(&middle), own);
        fs::write(setup.folder.path().join("ca.crt"), root.pem()).unwrap();
        setup.set("tls-ca-cert-file ca.crt");
        [&[&own, &middle][..], &[&root]]
            .map(|chain| setup.open(setup.settings_with(chain)).is_served())
    };
    let for_servers: Edit = |params| {
        as_authority(params);
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    };
    let obscure: Edit = |params| {
        as_authority(params);
        params.custom_extensions = vec![CustomExtension::from_oid_content(&[1, 2, 3], vec![5, 0])];
        params.custom_extensions[0].set_criticality(true);
    };
    let for_certificates: Edit = |params| {
        as_authority(params);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    };
    let for_handshakes: Edit = |params| {
        as_authority(params);
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    };
    let last: Edit = |params| params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    let for_data: Edit = |params| params.key_usages = vec![KeyUsagePurpose::DataEncipherment];
    assert_eq!(admits(as_authority, last, |_| {}), [true, true]);
    assert_eq!(admits(for_certificates, for_certificates, |_| {}), [true, false]);
    assert_eq!(admits(for_servers, as_authority, |_| {}), [false, false]);
    assert_eq!(admits(obscure, as_authority, |_| {}), [false, false]);
    assert_eq!(admits(last, as_authority, |_| {}), [false, true]);
    assert_eq!(admits(as_authority, for_handshakes, |_| {}), [false, true]);
    assert_eq!(admits(as_authority, as_authority, for_data), [false, true]);
}

#[test]
fn a_reload_is_all_or_nothing_and_spares_open_connections() {
    let mut setup = Setup::new("");
    let (mut early, early_identity) = (setup.client(), issue("client", &setup.authority));
    assert!(early.is_served());

    fs::write(setup.folder.path().join("tls.key"), early_identity.key().serialize_pem()).unwrap();
    assert!(setup.admin.say("CONFIG SET tls-auth-clients no").is_error());
    assert!(setup.server.log().contains("is not the key of the first certificate"));
    let renewed = write_files(&setup.folder);
    let clashing = format!("CONFIG SET tls-auth-clients no tls-port {}", setup.server.port());
    assert!(setup.admin.say(&clashing).is_error());
    assert!(setup.admits(Some(&early_identity)) && !setup.admits(None));

    setup.set("tls-cert-file tls.crt");
    setup.authority = renewed;
    assert!(setup.client().is_served() && early.is_served());
    assert!(!setup.admits(Some(&early_identity)));
}

#[test]
fn a_common_name_logs_its_user_in() {
    let mut setup = Setup::new("--requirepass secret --user app on +@all --user idle off +@all");
    assert_eq!(setup.admin.say("AUTH secret"), Reply::ok());
    let user_of = |setup: &Setup, name| {
        let mut client = setup.open(setup.settings(Some(&issue(name, &setup.authority))));
        client.call(&["ACL", "WHOAMI"]).unwrap()
    };
    let nobody = Reply::Error(b"NOAUTH Authentication required.".into());
    assert_eq!(user_of(&setup, "app"), nobody);
    setup.set("tls-auth-clients-user CN");
    assert_eq!(user_of(&setup, "app").text(), Some("app"));
    for name in ["idle", "App", "app\0x", "stranger"] {
        assert_eq!(user_of(&setup, name), nobody, "{name}");
    }
}

#[test]
fn suites_follow_the_settings() {
    use CipherSuite::*;
    let mut setup = Setup::new("");
    for (settings, suite) in [
        (
            "tls-ciphersuites TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384",
            TLS13_AES_256_GCM_SHA384,
        ),
        ("tls-prefer-server-ciphers yes", TLS13_AES_128_GCM_SHA256),
        ("tls-protocols tlsv1.2", TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384),
        ("tls-ciphers HIGH:!AES", TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256),
    ] {
        setup.set(settings);
        assert_eq!(setup.client().session().negotiated_cipher_suite().unwrap().suite(), suite);
    }
    for settings in ["tls-ciphers AES256-SHA", "tls-protocols TLSv1.1", "tls-protocols SSLv3"] {
        assert!(setup.admin.say(&format!("CONFIG SET {settings}")).is_error(), "{settings}");
    }
}

#[test]
fn sessions_resume_while_they_are_cached() {
    let mut setup = Setup::new("--tls-auth-clients no");
    for protocol in ["TLSv1.2", "TLSv1.3"] {
        for (caching, size, timeout, resumes) in [
            ("yes", 0, 300, true),
            ("no", 9, 300, false),
            ("yes", 1, 300, false),
            ("yes", 9, 0, false),
        ] {
            setup.set(&format!(
                "tls-protocols {protocol} tls-session-caching {caching} \
                 tls-session-cache-size {size} tls-session-cache-timeout {timeout}"
            ));
            let settings = setup.settings(None);
            assert!(setup.open(settings.clone()).is_served() && setup.admits(None));
            let kind = setup.open(settings).session().handshake_kind();
            assert_eq!(kind == Some(HandshakeKind::Resumed), resumes, "{caching} {size} {timeout}");
        }
    }
}

#[test]
fn a_handshake_counts_as_a_client_and_can_be_killed() {
    let mut setup = Setup::new("");
    let has_clients = |setup: &mut Setup, count: &str| {
        wait_until("it is counted", || setup.admin.info("clients")["connected_clients"] == count);
    };
    has_clients(&mut setup, "1");
    setup.set("maxclients 2");
    let mut silent = setup.socket();
    has_clients(&mut setup, "2");
    let refusal = setup.client().call(&["PING"]);
    assert!(!refusal.is_ok_and(|reply| !reply.is_error()));
    assert_eq!(setup.admin.say("CLIENT KILL SKIPME yes").integer(), Some(1));
    assert_eq!(silent.read(&mut [0]).unwrap(), 0);

    let mut plain = setup.socket();
    plain.write_all(b"*1\r\n$4\r\nPING\r\n").unwrap();
    wait_until("it is logged", || setup.server.log().contains("TLS handshake failed"));
    has_clients(&mut setup, "1");
    assert!(setup.client().is_served());
}

#[test]
fn tls_can_be_turned_on_later() {
    let folder = TempDir::new().unwrap();
    let (authority, port, server) = (write_files(&folder), free_port(), start(&[]));
    let mut setup = Setup { admin: server.connect(), server, folder, authority, port };
    assert!(setup.admin.say(&format!("CONFIG SET tls-port {port}")).is_error());
    for (name, file) in [("cert", "tls.crt"), ("key", "tls.key"), ("ca-cert", "ca.crt")] {
        setup.set(&format!("tls-{name}-file {}", setup.folder.path().join(file).display()));
    }
    setup.set(&format!("tls-port {port}"));
    assert!(setup.client().is_served());
}

#[test]
fn unusable_files_are_refused_with_the_cause() {
    let folder = TempDir::new().unwrap();
    let cut = &write_files(&folder).pem()[..200];
    fs::write(folder.path().join("cut"), cut).unwrap();
    for (name, value, cause) in [
        ("--tls-cert-file", "missing", "tls-cert-file \"missing\": No such file"),
        ("--tls-cert-file", "tls.key", "no certificate in PEM"),
        ("--tls-cert-file", "cut", "damaged or cut short"),
        ("--tls-cert-file", ".", "not a regular file"),
        ("--tls-key-file", "tls.crt", "no private key in PEM"),
        ("--tls-key-file", "", "must both be set"),
        ("--tls-ca-cert-file", "", "needs tls-ca-cert-file"),
    ] {
        let arguments = format!("--save --tls-port {} {FILES}", free_port());
        let arguments: Vec<_> = arguments.split(' ').chain([name, value]).collect();
        let log = Server::refusal(ruddle(), folder.path(), &arguments);
        assert!(log.contains(cause), "{log}");
    }
}

#[tokio::test]
async fn servers_check_each_others_chains_but_not_their_names() {
    let setup = Setup::new("");
    let node = |folder: &TempDir, trusting: &TempDir| {
        let tls = Tls::default();
        let config = Config {
            tls_port: 1,
            tls_cert_file: Some(folder.path().join("tls.crt")),
            tls_key_file: Some(folder.path().join("tls.key")),
            tls_ca_cert_file: Some(trusting.path().join("ca.crt")),
            tls_auth_clients: ruddle::config::ClientCertificates::No,
            ..Config::default()
        };
        tls.install(tls.prepare(&config).unwrap());
        tls
    };
    let dial = |port| tokio::net::TcpStream::connect((Ipv4Addr::LOCALHOST, port));
    let (own, other) = (&setup.folder, &TempDir::new().unwrap());
    write_files(other);

    let socket = dial(setup.port).await.unwrap();
    let mut stream = node(own, own).connect(socket, "another.example").await.unwrap();
    assert_eq!(stream.common_name().unwrap(), "server");
    stream.write_all(b"QUIT\r\n").await.unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).await.unwrap();
    assert_eq!(reply, "+OK\r\n");
    assert!(node(own, other).connect(dial(setup.port).await.unwrap(), "").await.is_err());

    let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    for (caller, is_admitted) in [(node(own, own), true), (node(other, own), false)] {
        let socket = dial(listener.local_addr().unwrap().port()).await.unwrap();
        let (callee, (accepted, _)) = (node(own, own), listener.accept().await.unwrap());
        let (_, outcome) = tokio::join!(caller.connect(socket, ""), callee.accept_node(accepted));
        assert_eq!(outcome.is_ok(), is_admitted);
    }
}
