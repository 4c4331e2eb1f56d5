//! The pages of the documentation that are written from tables in the code are current.

use std::path::Path;
use std::{env, fs};

/// Fails unless `page` holds `text`. With `RUDDLE_UPDATE_DOCS=1`, writes it first.
#[track_caller]
fn assert_current(page: &str, text: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(page);
    if env::var_os("RUDDLE_UPDATE_DOCS").is_some_and(|value| value == "1") {
        fs::write(&path, text).unwrap();
    }
    assert!(
        fs::read_to_string(&path).unwrap() == text,
        "{page} is stale; run RUDDLE_UPDATE_DOCS=1 cargo test --test references"
    );
}

#[test]
fn commands() {
    assert_current("docs/commands.md", &ruddle::commands::reference());
}

#[test]
fn configuration() {
    assert_current("docs/configuration.md", &ruddle::config::reference());
}
