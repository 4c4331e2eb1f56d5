//! Imports point down the table of layers in `docs/architecture.md`.

use std::fs;
use std::path::Path;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// From the top. A module may name only those after it.
fn layers() -> Vec<String> {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let rows = page.lines().skip_while(|line| !line.starts_with("| `src/` |")).skip(2);
    let cells = rows.map_while(|row| row.split('|').nth(1));
    let names = cells.flat_map(|cell| cell.split(','));
    names.map(|name| name.trim_matches([' ', '`', '/']).into()).collect()
}

/// The first segment of a path, or of each path in a group.
fn heads(path: &str) -> Vec<&str> {
    let Some(group) = path.strip_prefix('{') else {
        return path.split(|sign: char| !sign.is_alphanumeric() && sign != '_').take(1).collect();
    };
    let (mut found, mut depth) = (heads(group.trim_start()), 0);
    for (at, sign) in group.char_indices() {
        match sign {
            '{' => depth += 1,
            '}' if depth == 0 => break,
            '}' => depth -= 1,
            ',' if depth == 0 => found.extend(heads(group[at + 1..].trim_start())),
            _ => {}
        }
    }
    found
}

#[test]
fn every_path_of_a_group_is_seen() {
    assert_eq!(heads("a::b; use c"), ["a"]);
    assert_eq!(heads("{a::{b, c},\n d}; e, f"), ["a", "d"]);
}

#[test]
fn imports_point_down() {
    let (layers, source) = (layers(), Path::new(ROOT).join("src"));
    let pattern = format!("{}/*/**/*.rs", glob::Pattern::escape(source.to_str().unwrap()));
    let files: Vec<_> = glob::glob(&pattern).unwrap().map(Result::unwrap).collect();
    assert!(!files.is_empty());
    for file in &files {
        let inner = file.strip_prefix(&source).unwrap();
        let place = layers.iter().position(|layer| inner.starts_with(layer));
        let above = &layers[..place.unwrap_or_else(|| panic!("{inner:?} is in no layer"))];
        let text = fs::read_to_string(file).unwrap();
        let depth = inner.iter().count() - usize::from(inner.ends_with("mod.rs"));
        for root in ["crate::", &"super::".repeat(depth)] {
            for name in text.split(root).skip(1).flat_map(heads) {
                assert!(!above.iter().any(|layer| layer == name), "{inner:?} names {name}");
            }
        }
    }
}
