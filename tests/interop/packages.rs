//! Python and Node packages, installed into the build folder on first use, at the versions that
//! the files in `clients/` pin.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::child::succeed;

const LIMIT: Duration = Duration::from_secs(600);
const REQUIREMENTS: &str = include_str!("clients/requirements.txt");
const NODE_LOCK: &str = include_str!("clients/package-lock.json");

/// A file in `clients/`.
pub fn client_file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/interop/clients").join(name)
}

/// Gives the folder `name`, after filling it anew unless it was last filled from the same `pins`.
fn installed(name: &str, pins: &str, install: impl FnOnce(&Path)) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("clients").join(name);
    fs::create_dir_all(folder.parent().unwrap()).unwrap();
    let lock = File::create(folder.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    let record = folder.join("installed-from");
    if !fs::read_to_string(&record).is_ok_and(|recorded| recorded == pins) {
        if folder.exists() {
            fs::remove_dir_all(&folder).unwrap();
        }
        fs::create_dir(&folder).unwrap();
        install(&folder);
        fs::write(record, pins).unwrap();
    }
    folder
}

/// The interpreter of an environment that has the requirements.
pub fn python() -> Command {
    let folder = installed("python", REQUIREMENTS, |folder| {
        succeed(Command::new("python3").args(["-m", "venv"]).arg(folder), LIMIT);
        let mut pip = Command::new(folder.join("bin/pip"));
        pip.args(["install", "--no-deps", "--requirement"]).arg(client_file("requirements.txt"));
        succeed(&mut pip, LIMIT);
    });
    let mut python = Command::new(folder.join("bin/python"));
    // Celery and redis-py's tests take addresses from the environment.
    python.env_clear().env("PYTHONPYCACHEPREFIX", folder.join("bytecode"));
    python
}

/// The unpacked source distribution of the pinned redis-py.
pub fn redis_py_source() -> PathBuf {
    let pin = REQUIREMENTS.lines().find(|line| line.starts_with("redis==")).unwrap();
    installed("redis-py", pin, |folder| {
        let mut pip = Command::new(python().get_program());
        pip.args(["-m", "pip", "download", "--no-deps", "--no-binary", "redis", pin]);
        succeed(pip.current_dir(folder), LIMIT);
        let archive = format!("{}.tar.gz", pin.replace("==", "-"));
        let mut tar = Command::new("tar");
        tar.args(["--strip-components=1", "--no-same-owner", "-xf", &archive]);
        succeed(tar.current_dir(folder), LIMIT);
    })
}

/// Node, about to run a driver.
pub fn node(driver: &str) -> Command {
    let folder = installed("node", NODE_LOCK, |folder| {
        for file in ["package.json", "package-lock.json"] {
            fs::copy(client_file(file), folder.join(file)).unwrap();
        }
        let mut npm = Command::new("npm");
        npm.args(["ci", "--ignore-scripts", "--no-audit", "--no-fund"]);
        succeed(npm.current_dir(folder), LIMIT);
    });
    let mut node = Command::new("node");
    node.env("NODE_PATH", folder.join("node_modules")).arg(client_file(driver));
    node
}

/// Debian's build, unpacked rather than installed, so that no service starts.
pub fn redis_exporter() -> PathBuf {
    const PACKAGE: &str = "prometheus-redis-exporter";
    let folder = installed("exporter", PACKAGE, |folder| {
        succeed(Command::new("apt-get").args(["download", PACKAGE]).current_dir(folder), LIMIT);
        let archive = fs::read_dir(folder).unwrap().next().unwrap().unwrap().path();
        succeed(Command::new("dpkg-deb").arg("--extract").arg(archive).arg(folder), LIMIT);
    });
    folder.join("usr/bin").join(PACKAGE)
}
