//! Reading commands that another server logged, which have no checksums.

use std::io::{self, BufRead, Read, Seek, SeekFrom};
use std::path::Path;

use super::read::{Ending, Scan};
use super::{Damage, Fault, Group, frame};
use crate::text::integer;

/// Commands are visited in groups of about this size.
const GROUP: usize = 64 * 1024;
const MAX_LINE: u64 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Multi,
    Exec,
    FlushAll,
    FlushDb,
    Other,
}

impl Command {
    fn named(name: &[u8]) -> Self {
        let known: [(&[u8], _); 4] = [
            (b"multi", Self::Multi),
            (b"exec", Self::Exec),
            (b"flushall", Self::FlushAll),
            (b"flushdb", Self::FlushDb),
        ];
        let found = known.into_iter().find(|(known, _)| name.eq_ignore_ascii_case(known));
        found.map_or(Self::Other, |(_, command)| command)
    }
}

/// The commands of a group, each with the offset in `group` at which it starts.
pub fn commands(group: &[u8]) -> impl Iterator<Item = (usize, Command)> {
    let (mut rest, mut scratch) = (group, Vec::new());
    std::iter::from_fn(move || {
        let left = rest.len();
        scratch.clear();
        let command = read_command(&mut rest, left as u64, &mut scratch).ok()??;
        Some((group.len() - left, command))
    })
}

/// Reads what another server added to one of Ruddle's increments, from `offset` on.
pub fn read_unframed(
    mut input: impl BufRead + Seek,
    file: &Path,
    offset: u64,
    mut visit: impl FnMut(Group<'_>) -> Result<(), Fault>,
) -> Result<Ending, Fault> {
    let len = input.seek(SeekFrom::End(0))?;
    input.seek(SeekFrom::Start(offset))?;
    let mut unframed = Scan { input, file, len, offset };
    // Ruddle never writes after another server, and its groups must not be read unchecked.
    if unframed.input.fill_buf()?.starts_with(frame::MARKER) {
        return Err(unframed.damaged(Damage::Gap));
    }
    scan(&mut unframed, &mut visit)
}

pub(super) fn scan<R: BufRead + Seek>(
    scan: &mut Scan<'_, R>,
    visit: &mut impl FnMut(Group<'_>) -> Result<(), Fault>,
) -> Result<Ending, Fault> {
    let (mut commands, mut annotation) = (Vec::new(), Vec::new());
    let (mut time, mut in_transaction) = (None, false);
    // `commands` starts at `start`. Its first `whole` bytes, up to `scan.offset`, leave nothing open.
    let (mut start, mut whole, mut position) = (scan.offset, 0, scan.offset);
    loop {
        let is_annotation = scan.input.fill_buf()?.starts_with(b"#");
        let before = commands.len();
        let mut sound = position < scan.len;
        if is_annotation {
            annotation.clear();
            scan.input.by_ref().take(MAX_LINE).read_until(b'\n', &mut annotation)?;
            sound = annotation.ends_with(b"\n");
        } else if sound {
            match read_command(&mut scan.input, scan.len - position, &mut commands)? {
                Some(Command::Multi) => sound = !std::mem::replace(&mut in_transaction, true),
                Some(Command::Exec) => sound = std::mem::take(&mut in_transaction),
                Some(_) => {}
                None => sound = false,
            }
        }
        if sound && !is_annotation {
            position += (commands.len() - before) as u64;
            if !in_transaction {
                (whole, scan.offset) = (commands.len(), position);
            }
        }
        if whole > 0 && (!sound || is_annotation || whole >= GROUP) {
            visit(Group {
                file: scan.file,
                offset: start,
                time,
                point: None,
                commands: &commands[..whole],
            })?;
            commands.drain(..std::mem::take(&mut whole));
            start = scan.offset;
        }
        if !sound {
            return ending(scan, position);
        } else if is_annotation {
            position += annotation.len() as u64;
            time = time_of(&annotation).or(time);
            if !in_transaction {
                (start, scan.offset) = (position, position);
            }
        }
    }
}

/// Judges the rest of the file, of which the part from `bad` on cannot be read.
fn ending<R: BufRead + Seek>(scan: &mut Scan<'_, R>, bad: u64) -> Result<Ending, Fault> {
    /// Bounds the work on a tail that is full of near misses.
    const LONGEST_SOUGHT: u64 = 16 * 1024;
    if scan.offset == scan.len {
        return Ok(Ending::Clean);
    }
    let mut command = Vec::new();
    let more = scan.finds_later(bad, b"\n*", |input, left| {
        command.clear();
        input.seek_relative(1)?;
        Ok(read_command(input, (left - 1).min(LONGEST_SOUGHT), &mut command)?.is_some())
    })?;
    if more { Err(scan.damaged(Damage::Corrupt)) } else { Ok(Ending::Torn(scan.offset)) }
}

/// The last millisecond of the second in a `#TS:<seconds>` line.
fn time_of(annotation: &[u8]) -> Option<i64> {
    let seconds = integer::parse(annotation.strip_prefix(b"#TS:")?.trim_ascii_end())?;
    seconds.checked_mul(1000)?.checked_add(999)
}

/// Adds one command of at most `left` bytes to `out`. `None` if it is cut short or malformed.
fn read_command(
    input: &mut impl BufRead,
    left: u64,
    out: &mut Vec<u8>,
) -> io::Result<Option<Command>> {
    let limit = (out.len() as u64).saturating_add(left);
    let Some(count @ 1..) = read_length(input, b'*', out)? else { return Ok(None) };
    let mut command = Command::Other;
    for index in 0..count {
        let Some(len) = read_length(input, b'$', out)? else { return Ok(None) };
        let start = out.len();
        if start as u64 + len + 2 > limit {
            return Ok(None);
        }
        out.resize(start + len as usize + 2, 0);
        input.read_exact(&mut out[start..])?;
        match out[start..].strip_suffix(b"\r\n") {
            None => return Ok(None),
            Some(name) if index == 0 => command = Command::named(name),
            Some(_) => {}
        }
    }
    Ok(Some(command))
}

fn read_length(input: &mut impl BufRead, marker: u8, out: &mut Vec<u8>) -> io::Result<Option<u64>> {
    let start = out.len();
    input.by_ref().take(integer::MAX_LEN as u64 + 3).read_until(b'\n', out)?;
    let digits = out[start..].strip_prefix(&[marker]).and_then(|rest| rest.strip_suffix(b"\r\n"));
    Ok(digits.and_then(integer::parse).and_then(|number| u64::try_from(number).ok()))
}
