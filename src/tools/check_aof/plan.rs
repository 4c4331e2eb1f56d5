//! Deciding what an option does to a log, before anything changes.

use std::io::{self, Write};

use super::Options;
use super::edit::{Cut, Unframed, annotated};
use super::survey::{Flush, Mark, Place, State, Survey};
use crate::persistence::aof::{self, Damage, Ending, Fault};
use crate::persistence::disk::Disk;
use crate::persistence::history::Point;
use crate::tools::display::{counted, creation_time, size, time, with_progress};
use crate::tools::{ToolError, refuse};

const EXEC: &[u8] = b"*1\r\n$4\r\nEXEC\r\n";

#[derive(Default)]
pub struct Plan {
    pub cut: Option<Cut>,
    pub unframed: Option<Unframed>,
    /// In Ruddle's log, the last point that the old and the new history share.
    pub fork: Option<Point>,
    /// What it means for the data.
    effect: String,
}

impl Plan {
    /// `None` if there is nothing to repair.
    pub fn make(
        disk: &dyn Disk,
        survey: &Survey<'_>,
        options: &Options,
    ) -> Result<Option<Self>, ToolError> {
        let plan = match (&survey.state, options.rewind_to) {
            (_, Some(target)) => rewind(survey, target.as_millisecond())?,
            _ if options.before_flush => before_flush(survey)?,
            (State::Sound, _) => return Ok(None),
            (State::Damaged(place, Damage::Unframed), _) if options.accept => {
                accept(disk, survey, place, options.fix)?
            }
            (State::Torn(place) | State::Damaged(place, _), _) if options.fix => Self {
                cut: Some(Cut::at(place)),
                fork: survey.end,
                effect: format!("Keeping the first {}.", counted(survey.commands, "command")),
                ..Self::default()
            },
            _ => return refuse("the log's fault is not another server's commands; use --fix"),
        };
        if plan.cut.as_ref().is_some_and(|cut| survey.is_base(&cut.place.file)) {
            return refuse(
                "the cut would fall in the base, and part of a base is no state of the data",
            );
        }
        Ok(Some(plan))
    }

    pub fn print(&self, survey: &Survey<'_>, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}", self.effect)?;
        let Some(Cut { place, .. }) = &self.cut else { return Ok(()) };
        let later = match survey.parts_from(place).count() as u64 - 1 {
            0 => String::new(),
            count => format!(", with {}", counted(count, "later increment")),
        };
        writeln!(out, "Cutting {} from {place}{later}.", size(survey.bytes_from(place)))
    }

    fn undo(survey: &Survey<'_>, cut: Cut, group: &Mark, kept: u64, goal: &str) -> Self {
        let undone = counted(survey.commands - group.commands_before - kept, "command");
        let effect = format!("Going back to {goal}, which undoes {undone}.");
        Self { cut: Some(cut), unframed: None, fork: group.point, effect }
    }
}

fn refuse_unread(survey: &Survey<'_>) -> Result<(), ToolError> {
    match survey.state {
        State::Damaged(_, Damage::Unframed) => {
            refuse("the log cannot be read to its end; use --accept first")
        }
        State::Damaged(..) => refuse("the log cannot be read to its end; use --fix first"),
        _ => Ok(()),
    }
}

fn rewind(survey: &Survey<'_>, target: i64) -> Result<Plan, ToolError> {
    let goal = time(target);
    let base_time = survey.base.as_ref().and_then(|(head, _)| creation_time(head));
    if let Some(start) = base_time.filter(|&start| start > target).map(time) {
        return refuse(format!(
            "{goal} is before the log's base, made at {start}; only a backup goes further back"
        ));
    }
    let Some(group) = &survey.first_later else {
        refuse_unread(survey)?;
        return refuse(match survey.last_time {
            Some(_) => format!("the log has no command after {goal}"),
            None => "the log has no times; Redis and Valkey write them only with \
                     'aof-timestamp-enabled yes'"
                .into(),
        });
    };
    if group.previous_time.is_none() {
        let first = time(group.time.unwrap_or(target));
        return refuse(format!("{goal} is before the log's times begin, at {first}"));
    }
    Ok(Plan::undo(survey, Cut::at(&group.place), group, 0, &goal))
}

fn before_flush(survey: &Survey<'_>) -> Result<Plan, ToolError> {
    refuse_unread(survey)?;
    let Some(Flush { name, group, before: (commands, count), in_transaction }) = &survey.last_flush
    else {
        return refuse(
            "the log has no FLUSHALL or FLUSHDB; a rewrite drops those that came before it",
        );
    };
    let (mut cut, mut goal) = (Cut::at(&group.place), format!("just before the last {name}"));
    if *count > 0 {
        let commands = [&commands[..], if *in_transaction { EXEC } else { b"" }].concat();
        cut.ending = annotated(&commands, group.point, group.time);
    }
    if *in_transaction {
        goal += ", in the middle of its transaction";
    }
    Ok(Plan::undo(survey, cut, group, *count, &goal))
}

fn accept(
    disk: &dyn Disk,
    survey: &Survey<'_>,
    start: &Place,
    may_cut: bool,
) -> Result<Plan, ToolError> {
    let mut commands = 0;
    let state = with_progress("checking", |progress| {
        progress.restart(survey.bytes_from(start));
        for (file, offset, _) in survey.parts_from(start) {
            let ending = aof::read_unframed(progress.open(disk, file)?, file, offset, |group| {
                commands += aof::commands(group.commands).count() as u64;
                Ok(())
            })?;
            if let Ending::Torn(offset) = ending {
                return Ok(State::Torn(Place { file: file.into(), offset }));
            }
        }
        Ok::<_, Fault>(State::Sound)
    });
    let is_last = |place| survey.parts_from(place).skip(1).all(|(.., len)| len == 0);
    let state = state.or_else(State::of_fault)?;
    let cut = match &state {
        State::Sound => None,
        State::Torn(place) if is_last(place) => Some(Cut::at(place)),
        State::Torn(place) | State::Damaged(place, _) if may_cut => Some(Cut::at(place)),
        State::Torn(place) | State::Damaged(place, _) => {
            return refuse(format!(
                "the other server's commands are damaged at {place}; add --fix to cut them there"
            ));
        }
    };
    let point = survey.end.expect("only Ruddle's log has frames to lack");
    Ok(Plan {
        cut,
        unframed: Some(Unframed { place: start.clone(), point }),
        fork: Some(point),
        effect: format!("Accepting {} from {start}.", counted(commands, "command")),
    })
}
