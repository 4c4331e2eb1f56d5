//! The list of a log's files, in the format of Redis 7.
//!
//! Ruddle adds one comment, which Redis and Valkey skip:
//!
//! ```text
//! # ruddle 1 files <count> knows <fingerprint>...
//! ```

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use crate::persistence::disk::{Disk, about};
use crate::text::words;

const COMMENT: &str = "# ruddle 1 files ";
const MAX_LEN: u64 = 16 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub name: PathBuf,
    pub number: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Manifest {
    pub base: Option<Part>,
    pub increments: Vec<Part>,
    /// Fingerprints of the files beside the log that belong to its history.
    pub known: Vec<u64>,
}

impl Manifest {
    /// In the order of loading.
    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.base.iter().chain(&self.increments)
    }

    /// `None` if there is no such file.
    pub fn load(disk: &dyn Disk, path: &Path) -> io::Result<Option<Self>> {
        if disk.len(path)?.is_none() {
            return Ok(None);
        }
        let mut text = Vec::new();
        disk.read(path)
            .and_then(|file| file.take(MAX_LEN).read_to_end(&mut text))
            .map_err(about(path))?;
        let parsed =
            Self::parse(&text).map_err(|problem| io::Error::new(ErrorKind::InvalidData, problem));
        parsed.map(Some).map_err(about(path))
    }

    /// After a crash the file holds either this or what it held before.
    pub fn save(&self, disk: &dyn Disk, path: &Path) -> io::Result<()> {
        disk.replace(path, &self.to_bytes())
    }

    fn parse(text: &[u8]) -> Result<Self, String> {
        let (mut manifest, mut declared) = (Self::default(), None);
        for (line, number) in text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).zip(1..) {
            let understood = match line.strip_prefix(COMMENT.as_bytes()) {
                Some(comment) => parse_comment(comment).map(|(count, known)| {
                    (declared, manifest.known) = (Some(count), known);
                }),
                None if line.is_empty() || line.starts_with(b"#") => Some(()),
                None => manifest.add_line(line),
            };
            understood.ok_or_else(|| format!("line {number} of the manifest is not valid"))?;
        }
        // It would be replayed twice or, if it is the base, cut off as a torn increment.
        let mut seen = BTreeSet::new();
        if let Some(part) = manifest.parts().find(|part| !seen.insert(&part.name)) {
            return Err(format!("the manifest lists {:?} twice", part.name));
        }
        match (manifest.parts().count(), declared) {
            (0, _) => Err("the manifest lists no files".into()),
            (listed, Some(declared)) if listed != declared => Err(format!(
                "the manifest lists {listed} files, but its first line says {declared}"
            )),
            _ => Ok(manifest),
        }
    }

    fn add_line(&mut self, line: &[u8]) -> Option<()> {
        let words = words::split(line).ok()?;
        let (pairs, []) = words.as_chunks::<2>() else { return None };
        let field =
            |key: &str| pairs.iter().find(|[name, _]| name.eq_ignore_ascii_case(key.as_bytes()));
        let name = PathBuf::from(OsString::from_vec(field("file")?[1].clone()));
        let number = str::from_utf8(&field("seq")?[1]).ok()?.parse::<u32>().ok()?.into();
        if name.file_name() != Some(name.as_os_str()) {
            return None;
        }
        let follows = self.increments.last().is_none_or(|last| last.number < number);
        match &field("type")?[1][..] {
            b"b" if self.base.is_none() => self.base = Some(Part { name, number }),
            b"i" if follows => self.increments.push(Part { name, number }),
            // History: files that a rewrite has replaced.
            b"h" => {}
            _ => return None,
        }
        Some(())
    }

    fn to_bytes(&self) -> Vec<u8> {
        let known: String = self.known.iter().map(|id| format!(" {id:016x}")).collect();
        let mut text = format!("{COMMENT}{} knows{known}\n", self.parts().count());
        for part in self.parts() {
            let kind = if self.base.as_ref() == Some(part) { 'b' } else { 'i' };
            let name = part.name.as_os_str().as_bytes();
            let escaped = name.escape_ascii().to_string();
            let quote =
                if escaped.len() == name.len() && !name.contains(&b' ') { "" } else { "\"" };
            text += &format!("file {quote}{escaped}{quote} seq {} type {kind}\n", part.number);
        }
        text.into()
    }
}

fn parse_comment(comment: &[u8]) -> Option<(usize, Vec<u64>)> {
    let (count, known) = str::from_utf8(comment).ok()?.split_once(" knows")?;
    let known = known.split_whitespace().map(|id| u64::from_str_radix(id, 16).ok());
    Some((count.parse().ok()?, known.collect::<Option<_>>()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_a_file_that_is_listed_twice() {
        for first in ["b", "i"] {
            let text = format!("file a seq 1 type {first}\nfile a seq 2 type i\n");
            let refusal = Manifest::parse(text.as_bytes()).unwrap_err();
            assert_eq!(refusal, "the manifest lists \"a\" twice");
        }
    }

    #[test]
    fn reads_what_it_writes_whatever_the_names() {
        let part = |name: &str, number| Part { name: name.into(), number };
        let manifest = Manifest {
            base: Some(part("my \"log\".1.base.rdb", 1)),
            increments: vec![part("é\n.1.incr.aof", 1), part("a.2.incr.aof", 2)],
            known: vec![7, u64::MAX],
        };
        assert_eq!(Manifest::parse(&manifest.to_bytes()), Ok(manifest));
    }

    #[test]
    fn reads_the_fields_and_history_of_other_servers() {
        let text =
            b"file b seq 2 type b\r\nfile old seq 1 type h\n\nseq 3 type i file i startoffset 9\n";
        let manifest = Manifest::parse(text).unwrap();
        assert!(manifest.parts().map(|part| &part.name).eq(["b", "i"]));
    }

    #[test]
    fn refuses_a_manifest_that_would_lose_or_misplace_files() {
        for text in [
            "",
            "file ../b seq 1 type b\n",
            "file b seq 1\n",
            "file a seq 1 type b\nfile b seq 2 type b\n",
            "file a seq 2 type i\nfile b seq 1 type i\n",
            "# ruddle 1 files 2 knows\nfile b seq 1 type b\n",
        ] {
            assert!(Manifest::parse(text.as_bytes()).is_err(), "{text}");
        }
    }
}
