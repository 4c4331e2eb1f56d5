//! Carrying a value between servers in its serialized form.

use std::collections::BTreeMap;

use crate::collections::hash::HashView;
use crate::commands::common::portable::replay_del;
use crate::commands::prelude::*;
use crate::engine::Replayer;
use crate::keyspace::{AnyView, Restored, Use};
use crate::persistence::rdb::{self, PayloadError};
use crate::resp::LARGE;

pub const COMMANDS: &[Command] = &[
    Command::read("dump", Exactly(2), dump)
        .acl(Acl::KEYSPACE)
        .keys(&[KeySpec::at(1, KeyFlags::READ)])
        .tips(tips::VARIES)
        .docs("2.6.0", "key", "Serialize a key's value for RESTORE, here or on Redis or Valkey."),
    restoring("restore").docs("2.6.0", RESTORE, "Store a value that DUMP serialized."),
];

pub const SERVER_COMMANDS: &[Command] = &[restoring("restore-asking")
    .flags(&[Flags::ASKING])
    .docs("3.0.0", RESTORE, "RESTORE as MIGRATE sends it, to a node that is importing the slot.")];

const RESTORE: &str =
    "key ttl:int serialized-value [REPLACE] [ABSTTL] [IDLETIME=seconds:int] [FREQ=frequency:int]";

const fn restoring(name: &'static str) -> Command {
    const KEY: &[KeySpec] = &[KeySpec::at(1, KeyFlags::OVERWRITE)];
    Command::replayed(name, AtLeast(4), restore)
        .flags(&[Flags::DENYOOM])
        .acl(Acl::KEYSPACE.union(Acl::DANGEROUS))
        .keys(KEY)
}

/// A payload may expand to a string of this size, even if a request may not hold one.
const ALWAYS_ALLOWED_STRING: usize = 512 << 20;

/// Replaying a hash in commands repeats its key for each deadline. If those copies would be more
/// than this many times the request, it is replayed as a payload.
const MOST_LOG_GROWTH: usize = 64;

fn dump(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    match cx.db.lookup(args.key(1)).map(|item| rdb::dump(item.value(), cx.config.rdbcompression)) {
        Some(payload) if payload.len() >= LARGE => cx.reply.bulk_shared(payload.into()),
        payload => cx.reply.bulk_or_null(payload.as_deref()),
    }
    Ok(())
}

#[derive(Default)]
struct Options {
    replaces: bool,
    is_absolute: bool,
    used: Option<Use>,
}

impl Options {
    fn parse(args: &Args<'_>) -> CmdResult<Self> {
        let (mut parsed, mut options) = (Self::default(), args.options(4));
        while let Some(keyword) = options.keyword() {
            match &*keyword {
                b"REPLACE" => parsed.replaces = true,
                b"ABSTTL" => parsed.is_absolute = true,
                b"IDLETIME" if !matches!(parsed.used, Some(Use::Frequency(_))) => {
                    parsed.used = Some(Use::IdleSeconds(not_negative(options.int()?, "IDLETIME")?));
                }
                b"FREQ" if !matches!(parsed.used, Some(Use::IdleSeconds(_))) => {
                    let count = u8::try_from(options.int()?).map_err(|_| CmdError::BadFrequency)?;
                    parsed.used = Some(Use::Frequency(count));
                }
                _ => return Err(CmdError::Syntax),
            }
        }
        Ok(parsed)
    }
}

fn not_negative(number: i64, name: &'static str) -> CmdResult<u64> {
    u64::try_from(number).map_err(|_| CmdError::NegativeRestoreTime(name))
}

fn restore(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    let (key, options) = (args.key(1), Options::parse(args)?);
    if !options.replaces && cx.db.any_entry(key).exists() {
        return Err(CmdError::BusyKey);
    }
    let ttl = not_negative(args.int(2)?, "TTL")?;
    let (longest, mut buffer) = (cx.config.proto_max_bulk_len.max(ALWAYS_ALLOWED_STRING), vec![]);
    let value = rdb::undump(&args[3], cx.limits, longest, &mut buffer).map_err(wire_error)?;
    let origin = if options.is_absolute { 0 } else { cx.db.now() };
    let deadline = origin.checked_add_unsigned(ttl).ok_or(CmdError::BadExpireTime("restore"))?;
    let deadline = (ttl > 0).then_some(deadline);

    cx.db.restore(key, Restored { value, deadline, used: options.used });
    cx.reply.ok();
    if deadline.is_some_and(|deadline| cx.db.is_due_on_arrival(deadline)) {
        return Ok(replay_del(cx, key.bytes));
    }
    let is_relative = deadline.is_some() && !options.is_absolute;
    // A peer would pass over the other's payload, and lose the key.
    let is_rewritten = cx.replay.is_wanted() && !rdb::is_portable(&args[3]);
    let stored = is_rewritten.then(|| cx.db.peek(key)).flatten();
    let value = stored.map(|item| item.value());
    if let Some(AnyView::Hash(hash)) = value
        && hash.earliest_deadline().is_some()
    {
        let deadlines = fields_by_deadline(hash);
        let request = key.bytes.len() + args[3].len();
        if key.bytes.len().saturating_mul(deadlines.len()) / MOST_LOG_GROWTH <= request {
            return Ok(replay_timed_hash(cx.replay, key.bytes, hash, &deadlines, deadline));
        }
    }
    let payload = value.map(|value| rdb::dump(value, cx.config.rdbcompression));
    let payload = payload.as_deref().unwrap_or(&args[3]);
    if !rdb::is_portable(payload) {
        cx.replay.note_redis_only("a RESTORE of a value in a format of Redis's own");
    }
    Ok(cx.replay.instead(|replay| {
        replay.word(b"RESTORE").word(key.bytes).int(deadline.unwrap_or(0)).word(payload);
        replay.words(args.words_from(4)).words(is_relative.then_some(b"ABSTTL"))
    }))
}

type FieldsByDeadline<'a> = BTreeMap<i64, Vec<&'a [u8]>>;

fn fields_by_deadline(hash: HashView<'_>) -> FieldsByDeadline<'_> {
    let mut deadlines = FieldsByDeadline::new();
    hash.for_each_field(|field| {
        if let Some(deadline) = field.deadline {
            deadlines.entry(deadline).or_default().push(field.name);
        }
    });
    deadlines
}

/// Redis and Valkey have no payload for it in common.
fn replay_timed_hash(
    replay: &mut Replayer,
    key: &[u8],
    hash: HashView<'_>,
    field_deadlines: &FieldsByDeadline<'_>,
    deadline: Option<i64>,
) -> Replay {
    replay.also(|replay| replay.words([b"DEL", key]));
    replay.also(|replay| {
        replay.words([b"HSET", key]);
        hash.for_each_field(|field| _ = replay.words([field.name, field.value.bytes()]));
        replay
    });
    for (&at, names) in field_deadlines {
        replay.also(|replay| {
            replay.words([b"HPEXPIREAT", key]).int(at);
            replay.word(b"FIELDS").int(names.len() as i64).words(names)
        });
    }
    if let Some(deadline) = deadline {
        replay.also(|replay| replay.words([b"PEXPIREAT", key]).int(deadline));
    }
    Replay::LISTED
}

fn wire_error(error: PayloadError) -> CmdError {
    match error {
        PayloadError::Footer => CmdError::BadPayloadFooter,
        PayloadError::Format => CmdError::BadPayload,
        PayloadError::Unsupported(what) => CmdError::UnsupportedPayload(what.to_string().into()),
    }
}
