//! Progress bars, and the wording of sizes, times and names.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use jiff::Timestamp;

use crate::persistence::Progress;
use crate::persistence::rdb::Head;
use crate::text::integer;

const REDRAW: Duration = Duration::from_millis(100);
const LONGEST_SHOWN: usize = 80;

/// Shows a bar while `work` runs, if standard error is a terminal.
pub fn with_progress<T>(label: &'static str, work: impl FnOnce(&Progress) -> T) -> T {
    let progress = &Progress::default();
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left");
    let bar = ProgressBar::no_length().with_style(style.expect("it is valid")).with_message(label);
    std::thread::scope(|scope| {
        let (_working, finished) = mpsc::channel::<()>();
        scope.spawn(move || {
            while finished.recv_timeout(REDRAW) == Err(RecvTimeoutError::Timeout) {
                let total = progress.total.load(Relaxed);
                bar.set_length(total);
                bar.set_position(progress.done.load(Relaxed).min(total));
            }
            bar.finish_and_clear();
        });
        work(progress)
    })
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn size(bytes: u64) -> String {
    let exact = counted(bytes, "byte");
    if bytes < 1024 { exact } else { format!("{exact} ({})", HumanBytes(bytes)) }
}

/// Unix milliseconds, in a form that `--rewind-to` takes.
pub fn time(millis: i64) -> String {
    Timestamp::from_millisecond(millis).map_or_else(|_| format!("{millis} ms"), |it| it.to_string())
}

/// Any bytes, as one short line that a terminal will not act on.
pub fn escaped(text: &[u8]) -> String {
    let more = if text.len() > LONGEST_SHOWN { "..." } else { "" };
    format!("{}{more}", text[..text.len().min(LONGEST_SHOWN)].escape_ascii())
}

/// The start of the second in which an RDB was made, in Unix milliseconds.
pub fn creation_time(head: &Head) -> Option<i64> {
    integer::parse(head.aux("ctime")?)?.checked_mul(1000)
}

/// An RDB's format, writer and time.
pub fn origin(head: &Head) -> String {
    let writer = [("ruddle-ver", "Ruddle"), ("valkey-ver", "Valkey"), ("redis-ver", "Redis")]
        .into_iter()
        .find_map(|(field, name)| Some(format!("{name} {}", escaped(head.aux(field)?))));
    let writer = writer.unwrap_or_else(|| "an unnamed server".into());
    let when = creation_time(head).map_or_else(|| "an unknown time".into(), time);
    format!("{}, written by {writer} at {when}", head.format)
}
