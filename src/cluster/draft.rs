//! A later state of the node file that is written but not synced.
//!
//! Moving a slot takes five commands that each change the file, and syncing it for each would make
//! resharding many times slower. So they answer once a *draft* has reached the kernel, where it
//! outlives a killed process. The node file itself is only ever replaced whole and synced.
//!
//! ```text
//! checksum number length checksum-of-a-node-file...
//! the node file's contents
//! ```
//!
//! A draft counts only beside one of the node files that it names. Two files take turns, so that
//! a torn draft leaves the one before it.

use xxhash_rust::xxh3::xxh3_64;

pub fn checksum(contents: &[u8]) -> u64 {
    xxh3_64(contents)
}

/// `follows` has the checksums of the node files that are older than `contents` and may be in force.
pub fn encode(number: u64, follows: &[u64], contents: &str) -> String {
    let follows: String = follows.iter().map(|file| format!(" {file}")).collect();
    let rest = format!("{number} {}{follows}\n{contents}", contents.len());
    format!("{} {rest}", checksum(rest.as_bytes()))
}

/// The latest contents that follow `file`, or else that. Bytes after a draft's end are left over.
pub fn latest<'a>(file: &'a [u8], drafts: &'a [Vec<u8>]) -> &'a [u8] {
    let following = drafts.iter().filter_map(|draft| decode(draft, checksum(file)));
    following.max().map_or(file, |(_, contents)| contents)
}

fn decode(draft: &[u8], file: u64) -> Option<(u64, &[u8])> {
    let (first_space, line_end) = (memchr::memchr(b' ', draft)?, memchr::memchr(b'\n', draft)?);
    let words = str::from_utf8(&draft[..line_end]).ok()?.split(' ');
    let numbers: Vec<u64> = words.map(str::parse).collect::<Result<_, _>>().ok()?;
    let [sum, number, len, ref follows @ ..] = numbers[..] else { return None };
    let contents = draft[line_end + 1..].get(..usize::try_from(len).ok()?)?;
    let is_whole = checksum(&draft[first_space + 1..=line_end + contents.len()]) == sum;
    (is_whole && follows.contains(&file)).then_some((number, contents))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_whole_draft_of_the_file_in_force_counts() {
        let follows = [checksum(b"old"), checksum(b"saving")];
        let [first, second] =
            [(1, "first"), (2, "second")].map(|(n, text)| encode(n, &follows, text));
        let drafts = |second: &str| [second.as_bytes().to_vec(), first.clone().into_bytes()];
        for file in [&b"old"[..], b"saving"] {
            assert_eq!(latest(file, &drafts(&format!("{second}left over"))), b"second");
        }
        assert_eq!(latest(b"newer", &drafts(&second)), b"newer");
        for cut in 0..second.len() {
            assert_eq!(latest(b"old", &drafts(&format!("{}#", &second[..cut]))), b"first");
        }
    }
}
