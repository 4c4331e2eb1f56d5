//! The sections about the process.

use std::path::Path;

use super::Report;
use crate::commands::server::REDIS_VERSION;
use crate::commands::{CpuTime, Engine};
use crate::engine::TICK_MS;

pub fn server(engine: &Engine, out: &mut Report) {
    let (services, system) = (&engine.services, rustix::system::uname());
    let os = [system.sysname(), system.release(), system.machine()];
    let uptime = (engine.keyspace.now() - services.started).max(0) / 1000;
    let config_file = services.config_file.clone().unwrap_or_default();
    out.field("redis_version", REDIS_VERSION);
    out.field("server_name", "ruddle");
    out.field("ruddle_version", env!("CARGO_PKG_VERSION"));
    out.field("redis_mode", if engine.is_clustered() { "cluster" } else { "standalone" });
    out.field("os", os.map(|part| part.to_string_lossy()).join(" "));
    out.field("arch_bits", usize::BITS);
    out.field("multiplexing_api", if cfg!(target_os = "linux") { "epoll" } else { "kqueue" });
    out.field("process_id", std::process::id());
    out.field("run_id", hex::encode(services.run_id));
    let config = engine.config();
    out.field("tcp_port", if config.port == 0 { config.tls_port } else { config.port });
    out.field("server_time_usec", engine.now_us());
    out.field("uptime_in_seconds", uptime);
    out.field("uptime_in_days", uptime / (24 * 60 * 60));
    out.field("hz", 1000 / TICK_MS);
    out.field("executable", on_one_line(&std::env::current_exe().unwrap_or_default()));
    out.field("config_file", on_one_line(&config_file));
    out.field("io_threads_active", u8::from(engine.config().io_threads > 1));
}

fn on_one_line(path: &Path) -> String {
    path.to_string_lossy().replace(['\r', '\n'], " ")
}

pub fn cpu(engine: &Engine, out: &mut Report) {
    let host = &engine.services.host;
    let parts = [
        ("", Some(host.cpu())),
        ("_children", Some(CpuTime::default())),
        ("_main_thread", host.thread_cpu()),
    ];
    for (suffix, cpu) in parts {
        for (kind, time) in cpu.iter().flat_map(|cpu| [("sys", cpu.system), ("user", cpu.user)]) {
            out.field(
                format_args!("used_cpu_{kind}{suffix}"),
                format_args!("{:.6}", time.as_secs_f64()),
            );
        }
    }
}
