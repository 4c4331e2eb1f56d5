//! Running as a service: the background, systemd, the log, and rewriting the configuration.

use std::fs;
use std::net::Ipv4Addr;
use std::os::unix::net::UnixDatagram;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, getsid, kill_process};
use tempfile::TempDir;

use crate::start;
use crate::support::process::{free_port, ruddle, wait_until};
use crate::support::wire::{Connection, Reply};

/// A server that is run from `redis.conf` in a folder of its own, and known by its pid file.
struct Service {
    folder: TempDir,
    port: u16,
}

impl Service {
    fn new(settings: &str) -> Self {
        let (folder, port) = (TempDir::new().unwrap(), free_port());
        let text = format!("bind 127.0.0.1\nport {port}\npidfile pid\ndaemonize yes\n{settings}");
        fs::write(folder.path().join("redis.conf"), text).unwrap();
        Self { folder, port }
    }

    fn command(&self) -> Command {
        let mut command = Command::new(ruddle());
        command.arg("redis.conf").current_dir(&self.folder).env_remove("NOTIFY_SOCKET");
        command
    }

    /// Returns only once the server has let go of the pipes.
    fn launch(&self) -> Output {
        self.command().output().unwrap()
    }

    fn connect(&self) -> Connection {
        Connection::open((Ipv4Addr::LOCALHOST, self.port).into()).unwrap()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap_or_default()
    }

    fn pid(&self) -> Option<Pid> {
        Pid::from_raw(self.read("pid").trim().parse().ok()?)
    }

    fn restart(&self) {
        let mut connection = self.connect();
        kill_process(self.pid().unwrap(), Signal::TERM).unwrap();
        let _ = connection.receive();
        wait_until("it has stopped", || self.pid().is_none());
        // Its port and its lock go a moment after its pid file.
        wait_until("it has started", || self.launch().status.success());
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.pid().map(|pid| kill_process(pid, Signal::KILL));
    }
}

#[test]
fn daemonizing_returns_with_the_outcome_of_start_up() {
    let service = Service::new("supervised auto");
    assert!(service.launch().status.success());
    let pid = service.pid().unwrap();
    assert_eq!(service.connect().info("server")["process_id"], pid.as_raw_nonzero().to_string());
    assert_eq!(getsid(Some(pid)).unwrap(), pid);

    let second = service.launch();
    assert_eq!(second.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&second.stderr).contains("cannot listen"));
    assert_eq!(service.pid(), Some(pid));

    let damaged = Service::new("");
    fs::write(damaged.folder.path().join("dump.rdb"), "REDIS0011 and no more").unwrap();
    assert_eq!(damaged.launch().status.code(), Some(1));
}

#[test]
fn systemd_hears_of_each_stage_and_keeps_its_process() {
    let service = Service::new("supervised auto");
    let path = service.folder.path().join("notify");
    let systemd = UnixDatagram::bind(&path).unwrap();
    systemd.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    let hear = || {
        let mut message = [0; 256];
        let len = systemd.recv(&mut message).unwrap();
        String::from_utf8_lossy(&message[..len]).into_owned()
    };
    let mut child =
        service.command().env("NOTIFY_SOCKET", path).stdout(Stdio::null()).spawn().unwrap();
    assert_eq!(hear(), "STATUS=Loading\n");
    assert_eq!(hear(), "STATUS=Ready to accept connections\nREADY=1\n");
    assert_eq!(service.connect().say("SET k v"), Reply::ok());
    assert_eq!(service.pid(), Some(Pid::from_child(&child)));
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(hear(), "STOPPING=1\n");
    assert!(child.wait().unwrap().success());
}

#[test]
fn the_log_follows_a_rotation_and_a_hangup_is_ignored() {
    let mut server = start(&["--logfile", "current"]);
    let [current, rotated] = ["current", "rotated"].map(|name| server.folder().join(name));
    wait_until("it is ready", || fs::read_to_string(&current).unwrap().contains("Ready"));
    fs::rename(&current, &rotated).unwrap();
    server.signal(Signal::HUP);
    assert_eq!(server.connect().say("SET k v"), Reply::ok());
    server.signal(Signal::TERM);
    assert!(server.wait_for_exit().success());
    assert!(fs::read_to_string(current).unwrap().contains("shutting down on SIGTERM"));
    assert!(!fs::read_to_string(rotated).unwrap().contains("SIGTERM"));
}

#[cfg(target_os = "linux")]
#[test]
fn the_oom_score_follows_its_settings() {
    let score = |pid: u32| -> i32 {
        fs::read_to_string(format!("/proc/{pid}/oom_score_adj")).unwrap().trim().parse().unwrap()
    };
    let inherited = score(std::process::id());
    let server = start(&["--oom-score-adj", "yes", "--oom-score-adj-values", "7 8 9"]);
    let mut admin = server.connect();
    assert_eq!(score(server.pid()), (inherited + 7).min(1000));
    assert_eq!(admin.say(&format!("REPLICAOF 127.0.0.1 {}", server.port())), Reply::ok());
    assert_eq!(score(server.pid()), (inherited + 8).min(1000));
    assert_eq!(admin.say("REPLICAOF NO ONE"), Reply::ok());
    let highest =
        ["CONFIG", "SET", "oom-score-adj", "absolute", "oom-score-adj-values", "2000 0 0"];
    assert!(admin.call(&[&highest[..], &["bind", "192.0.2.1"]].concat()).is_error());
    assert_eq!(score(server.pid()), (inherited + 7).min(1000));
    assert_eq!(admin.call(&highest), Reply::ok());
    assert_eq!(score(server.pid()), 1000);
    assert_eq!(admin.say("CONFIG SET oom-score-adj no"), Reply::ok());
    assert_eq!(score(server.pid()), inherited);
}

#[test]
fn rewritten_settings_and_users_survive_a_restart() {
    let reply = start(&[]).connect().say("CONFIG REWRITE");
    assert_eq!(reply, Reply::Error(b"ERR The server is running without a config file".into()));

    let service =
        Service::new("dir data\nuser kept on nopass allkeys\nuser edited off\nuser gone\n");
    fs::create_dir(service.folder.path().join("data")).unwrap();
    std::os::unix::fs::symlink("data/pid", service.folder.path().join("pid")).unwrap();
    assert!(service.launch().status.success());
    let mut admin = service.connect();
    for command in [
        "ACL SETUSER edited on >secret ~it's* (+get ~\"k)",
        "ACL SETUSER added +ping",
        "ACL DELUSER gone",
        "MULTI",
        "CONFIG SET timeout 77 requirepass first",
        "CONFIG REWRITE",
    ] {
        let (command, selector) = command.split_at(command.find(" (").unwrap_or(command.len()));
        let words: Vec<_> = command.split(' ').chain(selector.get(1..)).collect();
        assert!(!admin.call(&words).is_error(), "{command}");
    }
    assert_eq!(admin.say("EXEC"), Reply::Array(vec![Reply::ok(); 2]));
    let (users, text) = (admin.say("ACL LIST"), service.read("redis.conf"));
    assert!(text.contains("dir data\nuser kept on nopass allkeys\nuser edited on"), "{text}");
    // A line for the default user would override later edits of `requirepass`.
    assert!(!text.contains("secret") && !text.contains("user default"), "{text}");

    service.restart();
    let mut admin = service.connect();
    assert_eq!(admin.say("AUTH first"), Reply::ok());
    assert_eq!(admin.say("ACL LIST"), users);
    assert_eq!(admin.say("CONFIG GET timeout").items().unwrap()[1].text(), Some("77"));
}

#[test]
fn a_rewrite_that_would_lose_a_change_to_an_included_user_is_refused() {
    let service = Service::new("include users\n");
    fs::write(service.folder.path().join("users"), "user app on nopass").unwrap();
    assert!(service.launch().status.success());
    let (mut admin, text) = (service.connect(), service.read("redis.conf"));
    assert_eq!(admin.say("CONFIG REWRITE"), Reply::ok());
    assert_eq!(admin.say("ACL SETUSER app off"), Reply::ok());
    assert!(format!("{:?}", admin.say("CONFIG REWRITE")).contains("users:1 has changed"));
    assert_eq!(service.read("redis.conf"), text);
}
