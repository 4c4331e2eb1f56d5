//! Prometheus's Redis exporter, as Debian packages it.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command};

use crate::isolation::isolated;
use crate::packages::redis_exporter;
use crate::support::process::{Server, ruddle, wait_until};

/// Free, in a network of the test's own.
const ADDRESS: &str = "127.0.0.1:9121";

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn scrape() -> String {
    wait_until("the exporter to listen", || TcpStream::connect(ADDRESS).is_ok());
    let (mut stream, mut page) = (TcpStream::connect(ADDRESS).unwrap(), String::new());
    stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
    stream.read_to_string(&mut page).unwrap();
    page
}

#[test]
fn the_prometheus_exporter_scrapes_without_errors() {
    let program = redis_exporter();
    isolated(|| {
        let settings = "--enable-debug-command yes --latency-monitor-threshold 1";
        let server = Server::start(ruddle(), &settings.split(' ').collect::<Vec<_>>());
        let mut client = server.connect();
        for line in
            ["SET a 1 EX 1000", "RPUSH l a b", "GET a", "GET b", "GET l", "DEBUG SLEEP 0.011"]
        {
            client.say(line);
        }
        let log = server.folder().join("exporter.log");
        let mut exporter = Command::new(&program);
        exporter.args([
            "-redis.addr",
            &server.address().to_string(),
            "-web.listen-address",
            ADDRESS,
        ]);
        exporter.args(["-export-client-list", "-include-config-metrics", "-check-keys", "l"]);
        let _exporter =
            Running(exporter.env_clear().stderr(File::create(&log).unwrap()).spawn().unwrap());

        let page = scrape();
        for start in [
            "redis_up 1",
            "redis_exporter_last_scrape_error{err=\"\"} 0",
            "redis_connected_clients 2",
            "redis_commands_total{cmd=\"get\"} 3",
            "redis_commands_failed_calls_total{cmd=\"get\"} 1",
            "redis_commands_duration_seconds_total{cmd=\"debug\"}",
            "redis_latency_percentiles_usec{cmd=\"get\",quantile=\"99\"}",
            "redis_errors_total{err=\"WRONGTYPE\"} 1",
            "redis_keyspace_misses_total 1",
            "redis_db_keys{db=\"db0\"} 2",
            "redis_db_keys_expiring{db=\"db0\"} 1",
            "redis_key_size{db=\"db0\",key=\"l\"} 2",
            "redis_latency_spike_duration_seconds{event_name=\"command\"}",
            "redis_last_slow_execution_duration_seconds",
            "redis_slowlog_length",
            "redis_memory_used_bytes",
            "redis_cpu_user_seconds_total",
            "redis_config_maxclients",
            "redis_connected_clients_details{",
        ] {
            assert!(page.lines().any(|line| line.starts_with(start)), "no {start} in\n{page}");
        }
        let log = fs::read_to_string(log).unwrap();
        assert!(log.lines().all(|line| line.contains("level=info")), "{log}");
    });
}
