//! Configuration files, whose lines also go to `CONFIG SET`. What `CONFIG GET` then shows of an
//! accepted setting changes nothing when it is set again.

use ruddle::config::{self, Config};
use ruddle::text::words;
use tempfile::NamedTempFile;

use super::Target;

pub const TARGET: Target = Target { name: "config", run, seeds, mutate: None, quick_runs: 200 };

thread_local! {
    static FILE: NamedTempFile = NamedTempFile::new().unwrap();
}

/// Such a setting could make the loader look at other files.
fn names_a_path(word: &[u8]) -> bool {
    let word = word.to_ascii_lowercase();
    ["include", "dir", "file"].iter().any(|ending| word.ends_with(ending.as_bytes()))
}

fn run(input: &[u8]) {
    let text = input.strip_prefix("\u{feff}".as_bytes()).unwrap_or(input);
    let lines = text.split(|&byte| byte == b'\n');
    let lines: Vec<_> = lines.filter_map(|line| words::split(line.trim_ascii()).ok()).collect();
    if lines.iter().flatten().any(|word| names_a_path(word)) {
        return;
    }
    let loaded = FILE.with(|file| {
        std::fs::write(file, input).unwrap();
        config::load(&[file.path().into()])
    });
    let mut config = loaded.map(|loaded| loaded.config).unwrap_or_default();
    for line in lines.iter().take(8) {
        let Some((name, values)) = line.split_first() else { continue };
        let Ok((next, _)) = config.with_changes(&[(name, &values.join(&b' '))], false) else {
            continue;
        };
        config = next;
        let shown = config.parameters().find(|(it, _)| it.as_bytes().eq_ignore_ascii_case(name));
        let (name, value) = shown.expect("what can be set can be read");
        let again = config.with_changes(&[(name.as_bytes(), &value)], false);
        assert!(again.is_ok_and(|(_, changed)| changed.is_empty()), "{name} does not read back");
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let line = |(name, value): (_, Vec<u8>)| format!("{name} \"{}\"\n", value.escape_ascii());
    let others = [
        "\u{feff}# comment\r\nsave 1 2\r\nsave \"3 4\"\r\nbind 127.0.0.1 -::1 *\r\n",
        "client-output-buffer-limit pubsub 1mb 2kb 3\nnotify-keyspace-events KEA\nmaxmemory 1gb\n",
        "user a on >b ~c* &d +@all -get (+set %R~e)\nrename-command get ''\n",
    ];
    Config::default().parameters().map(line).map(Vec::from).chain(others.map(Vec::from)).collect()
}
