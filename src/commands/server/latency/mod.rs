//! `LATENCY`.

mod report;

use std::collections::BTreeMap;

use super::OPERATORS_ONLY;
use crate::commands::docs::help;
use crate::commands::prelude::*;
use crate::engine::{Histogram, LatencyEvent, quoted};

pub const COMMANDS: &[Command] = &[Command::container("latency", SUBCOMMANDS).docs(
    "2.8.13",
    "",
    "Look at what has kept clients waiting.",
)];

const SUBCOMMANDS: &[Command] = &[
    inquiry(Command::server("latest", Exactly(2), latest)).docs(
        "2.8.13",
        "",
        "List each event with the time and milliseconds of its last sample, and its worst.",
    ),
    inquiry(Command::server("history", Exactly(3), history)).docs(
        "2.8.13",
        "event",
        "List the time and milliseconds of an event's samples.",
    ),
    inquiry(Command::server("graph", Exactly(3), graph)).docs(
        "2.8.13",
        "event",
        "Draw an event's samples.",
    ),
    inquiry(Command::server("doctor", Exactly(2), doctor)).docs(
        "2.8.13",
        "",
        "Sum up the events in words, with what to look at next.",
    ),
    inquiry(Command::server("histogram", AtLeast(2), histogram)).docs(
        "7.0.0",
        "[command...]",
        "Tell how the times of these commands, or of all, are distributed.",
    ),
    Command::server("reset", AtLeast(2), reset)
        .flags(OPERATORS_ONLY)
        .tips(&["request_policy:all_nodes", "response_policy:agg_sum"])
        .docs("2.8.13", "[event...]", "Drop the samples of these events, or of all."),
    help("2.8.13"),
];

const fn inquiry(row: Command) -> Command {
    const TIPS: &[&str] =
        &["nondeterministic_output", "request_policy:all_nodes", "response_policy:special"];
    row.flags(OPERATORS_ONLY).tips(TIPS)
}

type Events = BTreeMap<&'static str, LatencyEvent>;

fn find<'a>(events: &'a Events, name: &[u8]) -> Option<(&'static str, &'a LatencyEvent)> {
    events.get_key_value(str::from_utf8(name).ok()?).map(|(name, event)| (*name, event))
}

fn latest(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    let events = &cx.engine.monitoring.latency;
    cx.reply.array(events.len());
    for (name, event) in events {
        let last = event.samples.back().expect("an event has a sample");
        cx.reply.array(4);
        cx.reply.bulk(name.as_bytes());
        cx.reply.int(last.time);
        cx.reply.int(last.ms as i64);
        cx.reply.int(event.worst_ms as i64);
    }
    Ok(())
}

fn history(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let samples = find(&cx.engine.monitoring.latency, &args[2]).map(|(_, event)| &event.samples);
    cx.reply.array(samples.map_or(0, |samples| samples.len()));
    for sample in samples.into_iter().flatten() {
        cx.reply.array(2);
        cx.reply.int(sample.time);
        cx.reply.int(sample.ms as i64);
    }
    Ok(())
}

fn graph(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let (name, event) = find(&cx.engine.monitoring.latency, &args[2])
        .ok_or_else(|| CmdError::NoLatencySamples(quoted(&args[2])))?;
    cx.reply.verbatim(report::graph(name, event, cx.engine.now_us() / 1_000_000).as_bytes());
    Ok(())
}

fn doctor(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    cx.reply.verbatim(report::diagnosis(cx.engine).as_bytes());
    Ok(())
}

fn reset(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let events = &mut cx.engine.monitoring.latency;
    let before = events.len();
    events
        .retain(|name, _| args.len() > 2 && args.words_from(2).all(|word| word != name.as_bytes()));
    cx.reply.count(before - events.len());
    Ok(())
}

fn histogram(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let table = cx.engine.commands;
    let mut is_wanted = vec![args.len() == 2; table.with_subcommands().count()];
    for named in args.words_from(2).filter_map(|name| table.find_by_full_name(name)) {
        is_wanted[named.index..=named.index + named.subcommands.len()].fill(true);
    }
    let wanted = table.with_subcommands().filter(|command| is_wanted[command.index]);
    let found: Vec<_> = wanted
        .filter_map(|it| Some((&it.full_name, cx.engine.stats.command(it)?.histogram.as_ref()?)))
        .collect();
    cx.reply.map(found.len());
    for (name, histogram) in found {
        cx.reply.bulk(name.as_bytes());
        write_histogram(histogram, cx.reply);
    }
    Ok(())
}

/// The bounds double from 1,024 ns. They are named as in Redis (..., 16, 33, 66, 132), which
/// rounds them up by 1/128, since dashboards take the names for labels.
fn write_histogram(histogram: &Histogram, reply: &mut Output) {
    let mut totals = BTreeMap::new();
    for (highest_ns, total) in histogram.cumulative() {
        let bound = (highest_ns + 1).next_power_of_two().max(1024);
        totals.insert((bound + bound / 128 - 1) / 1000, total);
    }
    reply.map(2);
    reply.bulk(b"calls");
    reply.int(histogram.count() as i64);
    reply.bulk(b"histogram_usec");
    reply.map(totals.len());
    totals.into_iter().flat_map(<[u64; 2]>::from).for_each(|number| reply.int(number as i64));
}
