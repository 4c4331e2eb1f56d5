//! The sections about the process.

use super::Report;
use crate::commands::Engine;
use crate::commands::server::REDIS_VERSION;

pub fn server(engine: &Engine, out: &mut Report) {
    let (services, system) = (&engine.services, rustix::system::uname());
    let os = [system.sysname(), system.release(), system.machine()];
    let uptime = (engine.keyspace.now() - services.started).max(0) / 1000;
    let config_file = services.config_file.clone().unwrap_or_default();
    out.field("redis_version", REDIS_VERSION);
    out.field("server_name", "ruddle");
    out.field("ruddle_version", env!("CARGO_PKG_VERSION"));
    out.field("redis_mode", "standalone");
    out.field("os", os.map(|part| part.to_string_lossy()).join(" "));
    out.field("arch_bits", usize::BITS);
    out.field("process_id", std::process::id());
    out.field("run_id", services.run_id.map(|byte| format!("{byte:02x}")).concat());
    let config = engine.config();
    out.field("tcp_port", if config.port == 0 { config.tls_port } else { config.port });
    out.field("server_time_usec", engine.now_us());
    out.field("uptime_in_seconds", uptime);
    out.field("uptime_in_days", uptime / (24 * 60 * 60));
    out.field("config_file", config_file.to_string_lossy().replace(['\r', '\n'], " "));
}

pub fn cpu(engine: &Engine, out: &mut Report) {
    let cpu = engine.services.host.cpu();
    out.field("used_cpu_sys", format_args!("{:.6}", cpu.system.as_secs_f64()));
    out.field("used_cpu_user", format_args!("{:.6}", cpu.user.as_secs_f64()));
}
