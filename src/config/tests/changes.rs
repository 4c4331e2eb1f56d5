use super::get;
use crate::config::{BufferLimit, BufferLimits, Config, LogLevel};

fn set(pairs: &[(&str, &str)]) -> Result<(Config, Vec<&'static str>), String> {
    let pairs: Vec<_> =
        pairs.iter().map(|(name, value)| (name.as_bytes(), value.as_bytes())).collect();
    Config::default().with_changes(&pairs, true).map_err(|error| error.to_string())
}

#[track_caller]
fn refused(pairs: &[(&str, &str)], name: &str, reason: &str) {
    let expected = format!("CONFIG SET failed (possibly related to argument '{name}') - {reason}");
    assert_eq!(set(pairs).err(), Some(expected));
}

#[test]
fn reports_what_changed_under_main_names() {
    let (config, changed) = set(&[
        ("LogLevel", "WARNING"),
        ("timeout", "0"),
        ("hash-max-listpack-value", "1"),
        ("hash-max-ziplist-value", "2kb"),
        ("slave-priority", "7"),
        ("save", ""),
    ])
    .unwrap();
    assert_eq!(changed, ["loglevel", "hash-max-listpack-value", "replica-priority", "save"]);
    assert_eq!((config.loglevel, config.hash_max_listpack_value), (LogLevel::Warning, 2048));
    assert_eq!(get(&config, "hash-max-ziplist-value"), "2048");
    assert_eq!(get(&config, "replica-priority"), "7");
    assert_eq!(get(&config, "save"), "");
    assert_eq!(get(&config, "appendonly"), "yes");
}

#[test]
fn sizes_take_units() {
    let sizes = [("01", 1), ("5B", 5), ("2k", 2000), ("3Mb", 3 << 20), ("1G", 1_000_000_000)];
    for (text, bytes) in sizes {
        let (config, _) = set(&[("zset-max-listpack-value", text)]).unwrap();
        assert_eq!(config.zset_max_listpack_value, bytes);
    }
}

#[test]
fn buffer_limits_change_only_the_classes_named() {
    let (config, _) = set(&[("client-output-buffer-limit", "Replica 1mb 2k 3")]).unwrap();
    let replica = BufferLimit { hard: 1 << 20, soft: 2000, soft_seconds: 3 };
    assert_eq!(config.client_output_buffer_limit, BufferLimits { replica, ..Default::default() });
    assert_eq!(
        get(&config, "client-output-buffer-limit"),
        "normal 0 0 0 slave 1048576 2000 3 pubsub 33554432 8388608 60"
    );
}

#[test]
fn names_are_judged_before_values() {
    for name in ["Nope", "include", "rename-command"] {
        let expected = format!("Unknown option or number of arguments for CONFIG SET - '{name}'");
        assert_eq!(set(&[("timeout", "x"), (name, "1")]).err(), Some(expected));
    }
    refused(&[("timeout", "x"), ("Databases", "1")], "Databases", "can't set immutable config");
    refused(&[("Dir", "/")], "Dir", "can't set protected config");
    refused(&[("timeout", "x"), ("Timeout", "2")], "Timeout", "duplicate parameter");
}

#[test]
fn bad_values_get_the_errors_of_redis() {
    let not_integer = "argument couldn't be parsed into an integer";
    let not_size = "argument must be a memory value";
    let size_range = "argument must be between 1048576 and 9223372036854775807 inclusive";
    let levels =
        "argument(s) must be one of the following: debug, verbose, notice, warning, nothing";
    for (name, value, reason) in [
        ("timeout", "01", not_integer),
        ("hz", "1k", not_integer),
        ("maxclients", "0", "argument must be between 1 and 4294967295 inclusive"),
        ("proto-max-bulk-len", "-1", not_size),
        ("proto-max-bulk-len", "1.5gb", not_size),
        ("proto-max-bulk-len", "gb", not_size),
        ("proto-max-bulk-len", "1m", size_range),
        ("proto-max-bulk-len", "17179869185gb", size_range),
        ("proto-max-bulk-len", &"9".repeat(50), size_range),
        ("protected-mode", "1", "argument must be 'yes' or 'no'"),
        ("loglevel", "loud", levels),
        ("save", "1", "Invalid save parameters"),
        ("save", "0 1", "Invalid save parameters"),
    ] {
        refused(&[(&name.to_uppercase(), value)], name, reason);
    }
    for (value, fault) in [
        ("normal 1 2", "Wrong number of arguments"),
        ("master 1 2 3", "Invalid client class specified"),
        ("normal 1 2 -3", "Error in hard, soft or soft_seconds setting"),
    ] {
        let name = "client-output-buffer-limit";
        refused(&[(name, value)], name, &format!("{fault} in buffer limit configuration."));
    }
}

#[test]
fn promises_that_cannot_be_kept_are_refused() {
    let reason = "not supported: Ruddle does not suspend expiry; set it to \"no\"";
    refused(&[("timeout", "1"), ("import-mode", "yes")], "import-mode", reason);
    assert_eq!(set(&[("import-mode", "NO")]).unwrap().1, [""; 0]);
}
