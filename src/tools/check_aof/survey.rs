//! One pass over a log, which verifies it and notes the places where it could be cut.

use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};

use super::len_of;
use crate::persistence::aof::{self, Command, Damage, Fault, Group, Log, Visitor};
use crate::persistence::disk::Disk;
use crate::persistence::history::Point;
use crate::persistence::rdb;
use crate::tools::display::{counted, creation_time, origin, size, time, with_progress};
use crate::tools::{ToolError, check_rdb, refuse};

#[derive(Clone, Debug)]
pub struct Place {
    pub file: PathBuf,
    pub offset: u64,
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "offset {} of {:?}", self.offset, self.file.file_name().unwrap_or_default())
    }
}

pub enum State {
    Sound,
    Torn(Place),
    Damaged(Place, Damage),
}

impl State {
    /// Passes on the faults that no cut can repair.
    pub fn of_fault(fault: Fault) -> Result<Self, Fault> {
        match fault {
            Fault::Damaged { file, offset, damage } => {
                Ok(Self::Damaged(Place { file, offset }, damage))
            }
            fault => Err(fault),
        }
    }
}

/// The start of a group.
pub struct Mark {
    pub place: Place,
    pub time: Option<i64>,
    pub point: Option<Point>,
    pub commands_before: u64,
    /// The time of the group or base before it.
    pub previous_time: Option<i64>,
}

pub struct Flush {
    pub name: &'static str,
    pub group: Mark,
    /// The commands before it in its group, and their number.
    pub before: (Vec<u8>, u64),
    pub in_transaction: bool,
}

pub struct Survey<'a> {
    pub log: &'a Log,
    pub files: Vec<(PathBuf, u64)>,
    pub state: State,
    /// With its number of keys.
    pub base: Option<(rdb::Head, u64)>,
    /// Where the sound part ends, if the log is Ruddle's.
    pub end: Option<Point>,
    pub commands: u64,
    pub last_flush: Option<Flush>,
    /// The first group after `target`.
    pub first_later: Option<Mark>,
    /// Of the last group or, before any, of the base.
    pub last_time: Option<i64>,
    target: Option<i64>,
    span: Option<(i64, i64)>,
}

impl<'a> Survey<'a> {
    pub fn of(disk: &dyn Disk, log: &'a Log, target: Option<i64>) -> Result<Self, ToolError> {
        let files = log.files().into_iter().map(|file| len_of(disk, &file).map(|len| (file, len)));
        let mut survey = Self {
            log,
            files: files.collect::<io::Result<_>>()?,
            state: State::Sound,
            base: None,
            end: None,
            commands: 0,
            last_flush: None,
            first_later: None,
            last_time: None,
            target,
            span: None,
        };
        survey.state = match with_progress("checking", |bar| log.read(disk, bar, &mut survey)) {
            Ok(summary) => match summary.torn.into_iter().next() {
                Some((file, offset)) => State::Torn(Place { file, offset }),
                None => State::Sound,
            },
            Err(fault) => State::of_fault(fault)?,
        };
        let found_nothing = log.manifest.is_none() && survey.base.is_none() && survey.commands == 0;
        if found_nothing && survey.files[0].1 > 0 {
            return refuse(format!("{:?} does not start like a log", log.path));
        }
        Ok(survey)
    }

    pub fn is_base(&self, file: &Path) -> bool {
        self.log.manifest.as_ref().is_some_and(|it| it.base.is_some()) && self.files[0].0 == file
    }

    /// The files from `place` on, each with the offset and length of its part.
    pub fn parts_from(&self, place: &Place) -> impl Iterator<Item = (&Path, u64, u64)> {
        self.files.iter().skip_while(|(file, _)| *file != place.file).map(|(file, len)| {
            let offset = if *file == place.file { place.offset } else { 0 };
            (file.as_path(), offset, len.saturating_sub(offset))
        })
    }

    pub fn bytes_from(&self, place: &Place) -> u64 {
        self.parts_from(place).map(|(.., len)| len).sum()
    }

    pub fn print(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "Log:        {:?}", self.log.path)?;
        for (file, len) in &self.files {
            writeln!(
                out,
                "File:       {:?}, {}",
                file.file_name().unwrap_or_default(),
                size(*len)
            )?;
        }
        if let Some((head, keys)) = &self.base {
            writeln!(out, "Base:       {}, {}", counted(*keys, "key"), origin(head))?;
        }
        let check = if self.end.is_some() { "with checksums" } else { "checked for form only" };
        writeln!(out, "Commands:   {}, {check}", self.commands)?;
        match self.span {
            Some((first, last)) => writeln!(out, "Times:      {} to {}", time(first), time(last))?,
            None => writeln!(out, "Times:      none")?,
        }
        match &self.last_flush {
            Some(Flush { name, group, before: (_, before), .. }) => {
                let when = group.time.map(|it| format!(" at {}", time(it))).unwrap_or_default();
                let after = self.commands - group.commands_before - before - 1;
                writeln!(
                    out,
                    "Last flush: {name}{when}, followed by {}",
                    counted(after, "command")
                )?;
            }
            None => writeln!(out, "Last flush: none")?,
        }
        match &self.state {
            State::Sound => Ok(()),
            State::Torn(place) => {
                writeln!(out, "Torn tail:  {} from {place}", size(self.bytes_from(place)))
            }
            State::Damaged(place, damage) => {
                writeln!(out, "Damage:     at {place}: {damage}")?;
                writeln!(out, "Unread:     {}", size(self.bytes_from(place)))
            }
        }
    }

    fn mark(&self, group: Group<'_>) -> Mark {
        Mark {
            place: Place { file: group.file.into(), offset: group.offset },
            time: group.time,
            point: group.point,
            commands_before: self.commands,
            previous_time: self.last_time,
        }
    }
}

impl Visitor for Survey<'_> {
    fn base(&mut self, input: &mut impl BufRead) -> Result<rdb::Head, rdb::Error> {
        let mut keys = 0;
        let head = check_rdb::verify(input, |_| keys += 1)?;
        self.end = self.log.base_point(&head);
        (self.last_time, self.base) = (creation_time(&head), Some((head.clone(), keys)));
        Ok(head)
    }

    fn group(&mut self, group: Group<'_>) -> Result<(), String> {
        let (mut count, mut in_transaction, mut flush) = (0, false, None);
        for (start, command) in aof::commands(group.commands) {
            match command {
                Command::Multi | Command::Exec => in_transaction = command == Command::Multi,
                Command::FlushAll => flush = Some(("FLUSHALL", start, count, in_transaction)),
                Command::FlushDb => flush = Some(("FLUSHDB", start, count, in_transaction)),
                Command::Other => {}
            }
            count += 1;
        }
        if let Some((name, start, count, in_transaction)) = flush {
            let before = (group.commands[..start].to_vec(), count);
            self.last_flush = Some(Flush { name, group: self.mark(group), before, in_transaction });
        }
        if let Some(time) = group.time {
            if self.first_later.is_none() && self.target.is_some_and(|target| time > target) {
                self.first_later = Some(self.mark(group));
            }
            self.span = Some((self.span.map_or(time, |(first, _)| first), time));
        }
        if let Some(end) = &mut self.end {
            end.sequence += group.commands.len() as u64;
        }
        (self.commands, self.last_time) = (self.commands + count, group.time);
        Ok(())
    }
}
