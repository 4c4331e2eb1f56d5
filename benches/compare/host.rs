//! What Linux tells about the machine and its processes, and placement on cores.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::thread;
use std::time::Duration;

use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;
use rustix::process::{self, Resource, Rlimit};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use crate::support::process::files_in;

/// The core that every server runs on, and the one that the load comes from.
#[derive(Clone, Copy)]
pub struct Cores {
    pub server: usize,
    pub load: usize,
}

impl Cores {
    /// Picks two of the allowed cores, so `taskset` can choose them, and moves to the load's.
    pub fn claim() -> Cores {
        let allowed = sched_getaffinity(None).expect("read the allowed cores");
        let mut allowed = (0..CpuSet::MAX_CPU).rev().filter(|&cpu| allowed.is_set(cpu));
        let server = allowed.next().expect("a process has a core");
        // Two hardware threads of one core would slow each other down.
        let load = allowed.find(|&cpu| siblings(cpu) != siblings(server));
        let load = load.expect("the comparison needs two physical cores");
        pin(load);
        Cores { server, load }
    }

    /// A process started in `start` inherits the server's core, and so does each of its threads.
    pub fn on_server_core<T: Send>(self, start: impl FnOnce() -> T + Send) -> T {
        let pinned = || {
            pin(self.server);
            start()
        };
        thread::scope(|scope| scope.spawn(pinned).join()).expect("start a server")
    }

    /// Lets a server's main thread use either core. Its allocator stays set up for one.
    pub fn release(self, pid: u32) {
        let pid = process::Pid::from_raw(pid.cast_signed());
        sched_setaffinity(pid, &self.both()).expect("unpin a server");
    }

    /// Runs `work`, and what it starts, on both cores.
    pub fn on_both<T: Send>(self, work: impl FnOnce() -> T + Send) -> T {
        let unpinned = || {
            sched_setaffinity(None, &self.both()).expect("unpin a thread");
            work()
        };
        thread::scope(|scope| scope.spawn(unpinned).join()).expect("work on both cores")
    }

    fn both(self) -> CpuSet {
        let mut set = CpuSet::new();
        set.set(self.server);
        set.set(self.load);
        set
    }
}

/// Some rows hold 10,000 connections to each server.
pub fn allow_all_files() {
    let maximum = process::getrlimit(Resource::Nofile).maximum;
    process::setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })
        .expect("raise the limit on open files");
}

fn pin(cpu: usize) {
    let mut set = CpuSet::new();
    set.set(cpu);
    sched_setaffinity(None, &set).expect("pin to a core");
}

fn siblings(cpu: usize) -> String {
    read(&format!("/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list"))
}

/// User and system time of all threads, past and present, of a server that has nothing to do.
pub fn cpu_time(pid: u32) -> Duration {
    // The clock lags by up to a scheduler tick while a thread runs, and is exact once it sleeps.
    thread::sleep(Duration::from_millis(1));
    let clock = clock_getcpuclockid(Pid::from_raw(pid.cast_signed()));
    clock.and_then(|clock| clock.now()).expect("read the server's CPU clock").into()
}

/// Like `cpu_time`, for the thread that the process started with. Call that first.
pub fn main_thread_cpu_time(pid: u32) -> Duration {
    let statistics = read(&format!("/proc/{pid}/task/{pid}/schedstat"));
    let nanoseconds = statistics.split(' ').next().and_then(|text| text.parse().ok());
    Duration::from_nanos(nanoseconds.expect("schedstat starts with the time on a core"))
}

/// Counted from the page tables; the figure in `status` is an estimate on some kernels.
pub fn resident_bytes(pid: u32) -> u64 {
    bytes_field(&format!("/proc/{pid}/smaps_rollup"), "Rss")
}

pub fn peak_resident_bytes(pid: u32) -> u64 {
    bytes_field(&format!("/proc/{pid}/status"), "VmHWM")
}

pub fn descriptors(pid: u32) -> usize {
    fs::read_dir(format!("/proc/{pid}/fd")).expect("list a server's descriptors").count()
}

/// The memory of a process and its children together, with shared pages counted once.
pub fn family_bytes(pid: u32) -> u64 {
    let children = read(&format!("/proc/{pid}/task/{pid}/children"));
    // In this order, a child that exits meanwhile cannot have its share counted twice.
    let parent = bytes_field(&format!("/proc/{pid}/smaps_rollup"), "Pss");
    let share = |child| {
        let rollup = fs::read_to_string(format!("/proc/{child}/smaps_rollup")).ok()?;
        bytes_in(&rollup, "Pss")
    };
    parent + children.split_whitespace().filter_map(share).sum::<u64>()
}

/// Leaves the disk nothing to write for this folder while another server is measured.
pub fn sync_files(folder: &Path) {
    for path in files_in(folder) {
        match File::open(&path).and_then(|file| file.sync_all()) {
            // A server may remove an old log in the background.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            result => result.expect("sync a server's file"),
        }
    }
}

/// Brings the files into the page cache, whatever their writer advised the kernel.
pub fn cache_files(folder: &Path) {
    for path in files_in(folder) {
        let copied = File::open(path).and_then(|mut file| io::copy(&mut file, &mut io::sink()));
        copied.expect("read a server's file");
    }
}

pub fn describe() -> String {
    format!(
        "{}, {:.0} GiB, Linux {}",
        field(&read("/proc/cpuinfo"), "model name")
            .unwrap_or_else(|| std::env::consts::ARCH.into()),
        bytes_field("/proc/meminfo", "MemTotal") as f64 / f64::from(1 << 30),
        read("/proc/sys/kernel/osrelease").trim(),
    )
}

fn bytes_field(path: &str, name: &str) -> u64 {
    bytes_in(&read(path), name).unwrap_or_else(|| panic!("{path} has no {name}"))
}

fn bytes_in(text: &str, name: &str) -> Option<u64> {
    Some(field(text, name)?.strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
}

fn field(text: &str, name: &str) -> Option<String> {
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim().to_owned())
}

fn read(path: &str) -> String {
    fs::read_to_string(path).unwrap_or_else(|error| panic!("cannot read {path}: {error}"))
}
