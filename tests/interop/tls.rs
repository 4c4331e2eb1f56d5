//! Certificates and keys as `openssl` makes them, with redis-cli as the client, beside Redis.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::support::peers::Peer;
use crate::support::process::{Server, free_port, ruddle};

/// `old` makes a version 1 certificate, as `openssl x509 -req` does before OpenSSL 3.2.
const RECIPE: &str = r#"
root() { openssl req -x509 -new -nodes -newkey rsa:2048 -keyout $1.key -subj /CN=$2 -out $1.crt; }
old() { openssl req -new -x509v1 -config /dev/null -key $1.key -subj /CN=$1 -CA $2.crt -CAkey $2.key -out $1.crt; }
new() {
    echo "$3" > extensions
    openssl req -new -key $1.key -subj /CN=$1 |
        openssl x509 -req -CA $2.crt -CAkey $2.key -extfile extensions -out $1.crt
}
root ca authority; root impostor authority; root self self
openssl genrsa -traditional -out v1.key 2048; old v1 ca
openssl x509 -in v1.crt -text | grep -q 'Version: 1'
cp v1.key forged.key; old forged impostor
openssl ecparam -name prime256v1 -genkey -out ec.key; new ec ca keyUsage=digitalSignature
openssl genpkey -algorithm ed25519 -out ed.key; old ed ca
openssl ecparam -name secp384r1 -genkey -out middle.key; new middle ca basicConstraints=CA:TRUE
cp v1.key leaf.key; new leaf middle basicConstraints=CA:FALSE
cat leaf.crt middle.crt > chain.crt; cp leaf.key chain.key; cat middle.crt ca.crt > bundle.crt
cat ec.key ec.crt > both.pem
for kind in crt key; do awk '{ printf "%s\r\n", $0 }' v1.$kind > crlf.$kind; done
openssl pkcs8 -topk8 -in v1.key -passout pass:secret -out aes.key
openssl pkcs8 -topk8 -v2 des3 -in v1.key -passout pass:secret -out des3.key
openssl rsa -traditional -aes256 -in v1.key -passout pass:secret -out legacy.key
mkdir hashed; cp ca.crt hashed; openssl rehash hashed; cp impostor.crt hashed
"#;

pub fn make_files() -> TempDir {
    let folder = TempDir::new().unwrap();
    let path = format!("{}/bin:/usr/bin:/bin", Peer::Redis.prefix().display());
    let mut shell = Command::new("sh");
    let output =
        shell.args(["-ec", RECIPE]).env("PATH", path).current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    folder
}

pub fn arguments(port: u16, settings: &str) -> String {
    format!(
        "--save --tls-port {port} --tls-cert-file v1.crt --tls-key-file v1.key \
         --tls-ca-cert-file ca.crt {settings}"
    )
}

/// `''` is the empty word.
pub fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().map(|word| word.trim_matches('\'')).collect()
}

fn is_served(folder: &Path, port: u16, identity: &str, authority: &str) -> bool {
    let line = format!(
        "-p {port} --tls --cacert {authority}.crt --cert {identity}.crt --key {identity}.key PING"
    );
    let mut client = Command::new(Peer::Redis.cli());
    client.args(words(&line)).current_dir(folder).output().unwrap().stdout == b"PONG\n"
}

#[test]
fn the_files_that_work_with_redis_work() {
    let folder = make_files();
    let own = |name| format!("--tls-cert-file {name}.crt --tls-key-file {name}.key");
    let sealed = |name| format!("--tls-key-file {name}.key --tls-key-file-pass secret");
    let hashed = "--tls-ca-cert-file '' --tls-ca-cert-dir hashed";
    let cases = [
        (own("v1"), "v1", "ca", true),
        (own("v1"), "forged", "ca", false),
        (own("v1"), "impostor", "ca", false),
        (own("v1"), "leaf", "ca", false),
        (own("crlf"), "ed", "ca", true),
        (own("ec"), "ec", "ca", true),
        (own("ed"), "v1", "ca", true),
        (own("chain"), "chain", "ca", true),
        (own("leaf") + " --tls-ca-cert-file bundle.crt", "leaf", "ca", true),
        (own("self") + " --tls-ca-cert-file self.crt", "self", "self", true),
        ("--tls-cert-file both.pem --tls-key-file both.pem".into(), "v1", "ca", true),
        (sealed("aes"), "v1", "ca", true),
        (sealed("des3"), "v1", "ca", true),
        (hashed.into(), "v1", "ca", true),
        (hashed.into(), "forged", "ca", false),
    ];
    for program in [Peer::Redis.server(), ruddle()] {
        for (settings, identity, authority, expected) in &cases {
            let port = free_port();
            let server =
                Server::start_in(&program, folder.path(), &words(&arguments(port, settings)));
            for protocol in ["TLSv1.2", "TLSv1.3"] {
                let reply = server.connect().say(&format!("CONFIG SET tls-protocols {protocol}"));
                assert!(!reply.is_error());
                let served = is_served(folder.path(), port, identity, authority);
                assert_eq!(served, *expected, "{program:?} {protocol} {settings}, as {identity}");
            }
        }
    }

    for (settings, cause) in [
        (sealed("legacy"), "openssl pkcs8 -topk8"),
        (sealed("aes") + "s", "tls-key-file-pass does not decrypt it"),
        ("--tls-key-file aes.key".into(), "tls-key-file-pass is not set"),
        ("--tls-ca-cert-file '' --tls-ca-cert-dir .".into(), "openssl rehash"),
    ] {
        let arguments = arguments(free_port(), &settings);
        let log = Server::refusal(ruddle(), folder.path(), &words(&arguments));
        assert!(log.contains(cause), "{log}");
    }
}
