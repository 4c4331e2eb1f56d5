//! The subcommands of `CLIENT` for client-side caching.

use std::collections::BTreeSet;
use std::ops::Bound;

use super::client::row;
use crate::commands::prelude::*;
use crate::engine::TrackingMode::{Broadcast, OptIn, OptOut, Reads};
use crate::engine::{Client, Tracker, TrackingOptions, quoted};

pub const TRACKING: Command = row("tracking", AtLeast(3), tracking).docs(
    "6.0.0",
    "(ON | OFF) [REDIRECT=client-id:int] [PREFIX=prefix]... [BCAST] [OPTIN] [OPTOUT] [NOLOOP]",
    "Have the server say when keys that this connection may have cached change.",
);

pub const CACHING: Command = row("caching", Exactly(3), caching).docs(
    "6.0.0",
    "(YES | NO)",
    "Say whether the keys of the next command or transaction will be cached.",
);

pub const GETREDIR: Command = row("getredir", Exactly(2), getredir).docs(
    "6.0.0",
    "",
    "Tell which connection gets this one's invalidations: 0 for itself, -1 if tracking is off.",
);

pub const TRACKINGINFO: Command = row("trackinginfo", Exactly(2), trackinginfo).docs(
    "6.2.0",
    "",
    "Describe this connection's tracking.",
);

fn tracking(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let (mut chosen, mut prefixes) = (TrackingOptions::default(), Vec::new());
    let (mut broadcast, mut opt_in, mut opt_out) = (false, false, false);
    let mut options = args.options(3);
    while let Some(keyword) = options.keyword() {
        match (&*keyword, options.remaining()) {
            (b"REDIRECT", 1..) if chosen.redirect.is_some() => {
                return Err(CmdError::SecondRedirect);
            }
            (b"REDIRECT", 1..) => {
                let id = options.int()? as u64;
                let target = cx.engine.clients.find(id);
                chosen.redirect = Some((target.ok_or(CmdError::NoRedirectTarget)?, id));
            }
            (b"PREFIX", 1..) => prefixes.push(options.value()?),
            (b"BCAST", _) => broadcast = true,
            (b"OPTIN", _) => opt_in = true,
            (b"OPTOUT", _) => opt_out = true,
            (b"NOLOOP", _) => chosen.no_loop = true,
            _ => return Err(CmdError::Syntax),
        }
    }
    match &*args.keyword(2) {
        b"ON" => {
            let tracker = cx.client().tracker.as_deref();
            let before = tracker.map(|tracker| tracker.options.mode);
            chosen.mode = match (broadcast, opt_in, opt_out) {
                (false, ..) if !prefixes.is_empty() => Err(CmdError::PrefixWithoutBroadcast),
                _ if before.is_some_and(|mode| (mode == Broadcast) != broadcast) => {
                    Err(CmdError::BroadcastSwitched)
                }
                (true, false, false) => Ok(Broadcast),
                (true, ..) => Err(CmdError::OptionWithBroadcast),
                (_, true, true) => Err(CmdError::OptInAndOut),
                (_, true, _) if before != Some(OptOut) => Ok(OptIn),
                (_, _, true) if before != Some(OptIn) => Ok(OptOut),
                (_, false, false) => Ok(Reads),
                _ => Err(CmdError::OptionSwitched),
            }?;
            check_prefixes(&prefixes, tracker)?;
            if broadcast && prefixes.is_empty() {
                prefixes.push(b"");
            }
            cx.engine.track(cx.slot, chosen, &prefixes);
        }
        b"OFF" => cx.engine.stop_tracking(cx.slot),
        _ => return Err(CmdError::Syntax),
    }
    cx.reply.ok();
    Ok(())
}

/// No key may fall under two of a client's prefixes.
fn check_prefixes(given: &[&[u8]], tracker: Option<&Tracker>) -> CmdResult {
    let overlap = |one: &[u8], what, other: &[u8]| {
        Err(CmdError::PrefixOverlap(Box::new((quoted(one), what, quoted(other)))))
    };
    let mut accepted = BTreeSet::new();
    for &prefix in given {
        if let Some(old) = tracker.and_then(|tracker| overlapping(&tracker.prefixes, prefix)) {
            return overlap(prefix, "an existing", old);
        } else if let Some(earlier) = overlapping(&accepted, prefix) {
            return overlap(earlier, "another provided", prefix);
        }
        accepted.insert(prefix.into());
    }
    Ok(())
}

/// Only a neighbour in the order can overlap, or the empty prefix, which may join any others.
fn overlapping<'a>(prefixes: &'a BTreeSet<Box<[u8]>>, prefix: &[u8]) -> Option<&'a [u8]> {
    let before = prefixes.range::<[u8], _>((Bound::Unbounded, Bound::Excluded(prefix))).next_back();
    let after = prefixes.range::<[u8], _>((Bound::Included(prefix), Bound::Unbounded)).next();
    let candidates = [prefixes.first(), before, after].into_iter().flatten();
    candidates
        .map(|other| &**other)
        .find(|other| other.starts_with(prefix) || prefix.starts_with(other))
}

fn caching(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let tracker = cx.client().tracker.as_mut().ok_or(CmdError::CachingWithoutTracking)?;
    match (&*args.keyword(2), tracker.options.mode) {
        (b"YES", OptIn) | (b"NO", OptOut) => tracker.has_exception = true,
        (b"YES", _) => return Err(CmdError::CachingWithoutOptIn),
        (b"NO", _) => return Err(CmdError::CachingWithoutOptOut),
        _ => return Err(CmdError::Syntax),
    }
    cx.reply.ok();
    Ok(())
}

pub fn redirect_of(client: &Client) -> i64 {
    let Some(tracker) = &client.tracker else { return -1 };
    tracker.options.redirect.map_or(0, |(_, id)| id as i64)
}

fn getredir(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    cx.reply.int(redirect_of(&cx.engine.clients[cx.slot]));
    Ok(())
}

fn trackinginfo(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    let (client, off) = (&cx.engine.clients[cx.slot], Tracker::default());
    let tracker = client.tracker.as_deref().unwrap_or(&off);
    let mode = tracker.options.mode;
    let flags = [
        (if client.tracker.is_some() { "on" } else { "off" }, true),
        ("bcast", mode == Broadcast),
        ("optin", mode == OptIn),
        ("caching-yes", mode == OptIn && tracker.has_exception),
        ("optout", mode == OptOut),
        ("caching-no", mode == OptOut && tracker.has_exception),
        ("noloop", tracker.options.no_loop),
        ("broken_redirect", tracker.is_redirect_broken),
    ];
    let flags = flags.iter().filter(|(_, is_set)| *is_set);
    cx.reply.map(3);
    cx.reply.bulk(b"flags");
    cx.reply.set(flags.clone().count());
    flags.for_each(|(name, _)| cx.reply.bulk(name.as_bytes()));
    cx.reply.bulk(b"redirect");
    cx.reply.int(redirect_of(client));
    cx.reply.bulk(b"prefixes");
    cx.reply.bulks(tracker.prefixes.iter());
    Ok(())
}
