//! The example file agrees with the table of parameters.

use std::fs;
use std::path::{Path, PathBuf};

use ruddle::config::{self, Config, Host};

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[test]
fn the_example_loads_and_binds_loopback() {
    let loaded = config::load(&[in_project("redis.conf.example").into()]).unwrap();
    assert_eq!(loaded.without_effect, [""; 0]);
    assert!(loaded.config.protected_mode);
    assert!(!loaded.config.bind.is_empty());
    for address in loaded.config.bind {
        assert!(matches!(address.host, Host::Ip(ip) if ip.is_loopback()), "{address}");
    }
}

#[test]
fn the_examples_comments_show_the_defaults() {
    let defaults: Vec<_> = Config::default().parameters().collect();
    let example = fs::read_to_string(in_project("redis.conf.example")).unwrap();
    let settings: Vec<_> = example
        .lines()
        .filter_map(|line| line.strip_prefix("# "))
        .filter(|line| defaults.iter().any(|(name, _)| line.starts_with(&format!("{name} "))))
        .collect();
    assert!(!settings.is_empty());
    for setting in settings {
        let config = config::load(&[format!("--{setting}").into()]).unwrap().config;
        assert!(config.parameters().eq(defaults.iter().cloned()), "{setting}");
    }
}
