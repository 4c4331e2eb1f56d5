//! Finding the dumps that would keep a server from starting with the changed log.

use std::io::{self, BufReader, Write};
use std::path::PathBuf;

use super::Options;
use super::locate::{Site, entries_in_use};
use super::plan::Plan;
use super::survey::Survey;
use crate::config::Config;
use crate::persistence::disk::Disk;
use crate::persistence::history::{Point, fingerprint};
use crate::persistence::layout::lock_file;
use crate::persistence::rdb;

struct Dump {
    path: PathBuf,
    /// Its sequence, if it has the log's lineage.
    sequence: Option<u64>,
    /// Whether the manifest records it.
    is_known: bool,
}

impl Dump {
    /// `None` for anything that does not start like a dump.
    fn read(disk: &dyn Disk, survey: &Survey<'_>, path: PathBuf) -> Option<Self> {
        // A pipe has no length, and opening it would block.
        disk.len(&path).ok()?.filter(|&len| len > 0 && path != survey.log.path)?;
        let point = Point::of(&rdb::read_head(BufReader::new(disk.read(&path).ok()?)).ok()?);
        let ours = point.filter(|point| survey.end.is_some_and(|end| end.lineage == point.lineage));
        let id = fingerprint(disk, &path).ok()??;
        let is_known = survey.log.manifest.as_ref().is_some_and(|it| it.known.contains(&id));
        Some(Self { path, sequence: ours.map(|point| point.sequence), is_known })
    }

    fn is_related(&self) -> bool {
        self.is_known || self.sequence.is_some()
    }
}

/// The files that may be the server's dump.
fn candidates(disk: &dyn Disk, site: &Site, survey: &Survey<'_>, options: &Options) -> Vec<Dump> {
    let (dir, read) = (site.data_dir(), |path| Dump::read(disk, survey, path));
    if let Some(name) = &options.dbfilename {
        return Vec::from_iter(read(dir.join(name)));
    }
    let related = entries_in_use(disk, dir).into_iter().filter_map(read).filter(Dump::is_related);
    // A server leaves a lock file beside its dump, and none beside the user's copies of it.
    let (used, others): (Vec<_>, Vec<_>) =
        related.partition(|dump| matches!(disk.len(&lock_file(&dump.path)), Ok(Some(_))));
    let mut dumps = if used.is_empty() { others } else { used };
    let default = dir.join(Config::default().dbfilename);
    if dumps.iter().all(|dump| dump.path != default) {
        let is_alone = dumps.is_empty() || options.accept;
        dumps.extend(read(default).filter(|_| is_alone));
    }
    dumps
}

/// Says what becomes of each dump, and returns those to set aside.
pub fn in_the_way(
    disk: &dyn Disk,
    site: &Site,
    survey: &Survey<'_>,
    plan: &Plan,
    options: &Options,
    out: &mut dyn Write,
) -> io::Result<Vec<PathBuf>> {
    // A repair gives up data only because it must, so there a later dump is a gain.
    let is_repair = options.fix && plan.unframed.is_none();
    let is_other_servers = survey.end.is_none() || plan.unframed.is_some();
    let mut aside = Vec::new();
    for dump in candidates(disk, site, survey, options) {
        let is_later = dump.sequence.zip(plan.fork).is_some_and(|(it, fork)| it > fork.sequence);
        let is_ours = dump.is_related() || is_other_servers || options.dbfilename.is_some();
        let path = dump.path;
        if is_later && is_repair {
            writeln!(
                out,
                "The dump {path:?} is later than what stays of the log, so the next start loads \
                 it. To start from the log instead, move the dump away."
            )?;
        } else if is_later || (!dump.is_known && is_ours && !is_repair) {
            let reason = if is_later { "is later than" } else { "may not agree with" };
            writeln!(out, "Setting aside the dump {path:?}, which {reason} the changed log.")?;
            aside.push(path);
        } else if !is_ours {
            writeln!(
                out,
                "The dump {path:?} is not of this log's history, and stays. If it is this \
                 server's, move it away before starting."
            )?;
        }
    }
    Ok(aside)
}
