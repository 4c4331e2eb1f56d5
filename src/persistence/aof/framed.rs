//! Reading an increment that Ruddle wrote.

use std::io::{self, BufRead, Read, Seek};

use super::frame::{self, Frame};
use super::read::{Ending, Scan};
use super::{Damage, Fault, Group, checksum};
use crate::persistence::history::Point;

/// Visits each group, and moves `point` past it.
pub fn scan<R: BufRead + Seek>(
    scan: &mut Scan<'_, R>,
    point: &mut Point,
    visit: &mut impl FnMut(Group<'_>) -> Result<(), Fault>,
) -> Result<Ending, Fault> {
    let (mut line, mut commands) = (Vec::new(), Vec::new());
    let lineage = point.lineage;
    while scan.offset < scan.len {
        let left = scan.len - scan.offset;
        if let Some(frame) = read_group(&mut scan.input, left, lineage, &mut line, &mut commands)? {
            if frame.sequence != point.sequence {
                return Err(scan.damaged(Damage::Gap));
            }
            visit(Group {
                file: scan.file,
                offset: scan.offset,
                time: Some(frame.time),
                point: Some(*point),
                commands: &commands,
            })?;
            point.sequence += frame.len;
            scan.offset += line.len() as u64 + frame.len;
            continue;
        }
        // No write of Ruddle's starts like this, however it is torn.
        let is_unframed = line.starts_with(b"*") || line.starts_with(b"#TS:");
        // A value that holds a copy of this very log has only groups from the past.
        let more = scan.finds_later(scan.offset + 1, frame::MARKER, |input, left| {
            let found = read_group(input, left, lineage, &mut line, &mut commands)?;
            Ok(found.is_some_and(|frame| frame.sequence >= point.sequence))
        })?;
        return if more {
            Err(scan.damaged(Damage::Corrupt))
        } else if is_unframed {
            Err(scan.damaged(Damage::Unframed))
        } else {
            Ok(Ending::Torn(scan.offset))
        };
    }
    Ok(Ending::Clean)
}

/// Reads a group of at most `left` bytes into `line` and `commands`. `None` if it is not valid.
fn read_group(
    input: &mut impl BufRead,
    left: u64,
    lineage: u64,
    line: &mut Vec<u8>,
    commands: &mut Vec<u8>,
) -> io::Result<Option<Frame>> {
    line.clear();
    input.by_ref().take(frame::MAX_LEN as u64).read_until(b'\n', line)?;
    let Some(frame) = Frame::parse(line, lineage) else { return Ok(None) };
    if frame.len.saturating_add(line.len() as u64) > left {
        return Ok(None);
    }
    commands.resize(frame.len as usize, 0);
    input.read_exact(commands)?;
    Ok((checksum([&commands[..]]) == frame.checksum).then_some(frame))
}
