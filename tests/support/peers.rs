//! Redis and Valkey, installed from conda-forge into the build folder on first use.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

const INSTALLERS: [&str; 3] = ["micromamba", "mamba", "conda"];

/// A server that Ruddle is compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peer {
    Redis,
    Valkey,
    /// Older masters, which a replica must follow.
    Redis7,
    Redis6,
}

impl Peer {
    /// The present versions.
    pub const ALL: [Peer; 2] = [Peer::Redis, Peer::Valkey];

    /// The prefix of the peer's package and programs.
    pub fn name(self) -> &'static str {
        match self {
            Peer::Redis | Peer::Redis7 | Peer::Redis6 => "redis",
            Peer::Valkey => "valkey",
        }
    }

    pub fn version(self) -> &'static str {
        match self {
            Peer::Redis => "8.8",
            Peer::Valkey => "9.1",
            Peer::Redis7 => "7.2",
            Peer::Redis6 => "6.2",
        }
    }

    pub fn server(self) -> PathBuf {
        self.program(self.prefix(), "server")
    }

    pub fn cli(self) -> PathBuf {
        self.program(self.prefix(), "cli")
    }

    pub fn benchmark(self) -> PathBuf {
        self.program(self.prefix(), "benchmark")
    }

    /// The program that checks files of a `format`, which is `rdb` or `aof`.
    pub fn checker(self, format: &str) -> PathBuf {
        self.program(self.prefix(), &format!("check-{format}"))
    }

    /// The folder that the peer is installed in.
    pub fn prefix(self) -> &'static Path {
        static PREFIXES: [OnceLock<PathBuf>; 4] = [const { OnceLock::new() }; 4];
        PREFIXES[self as usize].get_or_init(|| self.ensure_installed())
    }

    fn program(self, prefix: &Path, role: &str) -> PathBuf {
        prefix.join("bin").join(format!("{}-{role}", self.name()))
    }

    fn ensure_installed(self) -> PathBuf {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("peers");
        fs::create_dir_all(&folder).expect("create the peers' folder");
        // Tests and benchmarks in other processes share the folder.
        let lock = File::create(folder.join("lock")).expect("create the peers' lock file");
        lock.lock().expect("lock the peers' folder");

        // Each has its own prefix, because Valkey also installs programs under Redis's names.
        let prefix = folder.join(format!("{}-{}", self.name(), self.version()));
        let complete = prefix.join("install-complete");
        if !complete.exists() {
            if prefix.exists() {
                fs::remove_dir_all(&prefix).expect("remove an interrupted installation");
            }
            install(&format!("{}-server={}", self.name(), self.version()), &prefix);
            File::create(complete).expect("mark the installation as complete");
        }
        self.check_version(&prefix);
        prefix
    }

    fn check_version(self, prefix: &Path) {
        let server = self.program(prefix, "server");
        let advice = format!("delete {} to install it again", prefix.display());
        let output = Command::new(&server)
            .arg("--version")
            .output()
            .unwrap_or_else(|error| panic!("cannot run {}: {error}; {advice}", server.display()));
        let banner = String::from_utf8_lossy(&output.stdout);
        assert!(
            banner.contains(&format!(" v={}.", self.version())),
            "expected {} {}, found {banner:?}; {advice}",
            self.name(),
            self.version(),
        );
    }
}

fn install(package: &str, prefix: &Path) {
    for installer in INSTALLERS {
        let result = Command::new(installer)
            .args(["create", "--yes", "--override-channels", "--channel", "conda-forge"])
            .arg("--prefix")
            .arg(prefix)
            .arg(package)
            .output();
        match result {
            Ok(output) if output.status.success() => return,
            Ok(output) => panic!(
                "{installer} could not install {package} from conda-forge:\n{}{}",
                String::from_utf8_lossy(&output.stdout),
                String::from_utf8_lossy(&output.stderr),
            ),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => panic!("cannot run {installer}: {error}"),
        }
    }
    panic!("installing {package} from conda-forge needs one of {INSTALLERS:?} on the PATH");
}
