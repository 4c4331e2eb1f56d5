//! `ruddle check-aof`.
//!
//! A change goes in this order: dumps that would override it are set aside, later increments
//! leave the manifest, and then one truncation or rename puts it in force. So a crash leaves a
//! prefix of the old log, from which the same command gives the same result.

mod dumps;
mod edit;
mod locate;
mod plan;
mod survey;

use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::{Span, SpanRelativeTo, Timestamp};

use self::edit::Editor;
use self::locate::Site;
use self::plan::Plan;
use self::survey::{State, Survey};
use super::{ToolError, refuse};
use crate::persistence::aof::Damage;
use crate::persistence::disk::{Disk, Lock, about};
use crate::persistence::layout::lock_file;

#[derive(clap::Args, Default)]
#[command(group = clap::ArgGroup::new("change").multiple(true))]
pub struct Options {
    /// A manifest, its directory, the data directory, or a single file
    pub path: PathBuf,

    /// Cut the log at a torn tail or at damage
    #[arg(long, group = "change")]
    pub fix: bool,

    /// Put under checksums the commands that Redis or Valkey added to Ruddle's log
    #[arg(long, group = "change")]
    pub accept: bool,

    /// Cut what came after TIME: 2030-01-31T09:30:00Z, Unix seconds, or how long ago, such as 10m
    #[arg(long, group = "change", value_name = "TIME", value_parser = parse_time)]
    #[arg(conflicts_with_all = ["fix", "accept", "before_flush"])]
    pub rewind_to: Option<Timestamp>,

    /// Cut the last FLUSHALL or FLUSHDB and all that came after it
    #[arg(long, group = "change", conflicts_with_all = ["fix", "accept"])]
    pub before_flush: bool,

    /// Say what would change, and change nothing
    #[arg(long, requires = "change")]
    pub dry_run: bool,

    /// The name of the server's dump in the data directory [default: found by its history]
    #[arg(long, value_name = "NAME", requires = "change")]
    pub dbfilename: Option<PathBuf>,
}

fn parse_time(text: &str) -> Result<Timestamp, String> {
    let ago = |span: Span| {
        Timestamp::now().checked_sub(span.abs().to_duration(SpanRelativeTo::days_are_24_hours())?)
    };
    let time = match (text.parse(), text.parse()) {
        (Ok(seconds), _) => Timestamp::from_second(seconds),
        (_, Ok(span)) => ago(span),
        _ => text.parse(),
    };
    time.map_err(|error| {
        format!(
            "expected a time like 2030-01-31T09:30:00Z, Unix seconds, or a span like 10m ({error})"
        )
    })
}

pub fn run(disk: &dyn Disk, options: &Options, out: &mut dyn Write) -> Result<(), ToolError> {
    let site = Site::find(disk, &options.path)?;
    let is_undo = options.before_flush || options.rewind_to.is_some();
    let wants_change = is_undo || options.fix || options.accept;
    let mut locks = Vec::new();
    if wants_change && !options.dry_run {
        refuse_other_owner(&site.path)?;
        locks.push(lock(disk, &site.lock_name())?);
    }
    let log = site.open(disk)?;
    let survey = Survey::of(disk, &log, options.rewind_to.map(Timestamp::as_millisecond))?;
    survey.print(out)?;
    if !wants_change {
        return verdict(&survey.state, out);
    }
    let Some(plan) = Plan::make(disk, &survey, options)? else {
        return Ok(writeln!(out, "\nThe log is sound, so nothing was changed.")?);
    };
    writeln!(out)?;
    plan.print(&survey, out)?;
    let in_the_way = dumps::in_the_way(disk, &site, &survey, &plan, options, out)?;
    if options.dry_run {
        return Ok(writeln!(out, "This was a dry run, so nothing was changed.")?);
    }
    for dump in &in_the_way {
        locks.push(lock(disk, dump)?);
    }
    for dump in &in_the_way {
        writeln!(out, "The dump {dump:?} is now kept as {:?}.", disk.set_aside(dump)?)?;
    }
    let mut editor = Editor { disk, log: log.clone(), out };
    if let Some(cut) = &plan.cut {
        editor.cut(cut)?;
    }
    if let Some(unframed) = &plan.unframed {
        editor.frame(unframed, Timestamp::now().as_millisecond())?;
    }
    Ok(writeln!(out, "Done.")?)
}

fn verdict(state: &State, out: &mut dyn Write) -> Result<(), ToolError> {
    match state {
        State::Sound => Ok(writeln!(out, "\nThe log is sound.")?),
        State::Torn(_) => refuse("the log has a torn tail, which start-up or --fix cuts off"),
        State::Damaged(_, Damage::Unframed) => {
            refuse("another server continued the log; --accept takes in its commands")
        }
        State::Damaged(..) => refuse("the log is damaged; --fix cuts it there"),
    }
}

/// Takes the lock that a server takes for `path`.
fn lock(disk: &dyn Disk, path: &Path) -> Result<Lock, ToolError> {
    let file = lock_file(path);
    disk.lock(&file).or_else(|error| match error.kind() {
        ErrorKind::WouldBlock => refuse(format!("a server is using {path:?}; stop it first")),
        _ => Err(about(&file)(error).into()),
    })
}

/// New files are private to whoever makes them, so the server could not open another user's.
fn refuse_other_owner(path: &Path) -> Result<(), ToolError> {
    match std::fs::metadata(path).map(|file| file.uid()) {
        Ok(owner) if owner != rustix::process::geteuid().as_raw() => {
            refuse(format!("{path:?} belongs to user {owner}; run this as that user"))
        }
        // A `Disk` other than the file system has no owners.
        _ => Ok(()),
    }
}

fn len_of(disk: &dyn Disk, file: &Path) -> io::Result<u64> {
    disk.len(file)?.ok_or_else(|| about(file)(io::Error::other("there is no such file")))
}
