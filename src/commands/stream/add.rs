//! `XADD`.

use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use super::trim::TrimOptions;
use super::{EDITS, fast, ids, settings};
use crate::collections::stream::{Id, PageLimit, Stream};
use crate::commands::prelude::*;
use crate::engine::{Options, StreamError};

pub const COMMANDS: &[Command] = &[fast(Command::replayed("xadd", AtLeast(5), xadd), EDITS)
    .flags(&[Flags::DENYOOM])
    .tips(tips::VARIES)
    .docs(
        "5.0.0",
        "key [NOMKSTREAM] [KEEPREF | DELREF | ACKED] [IDMPAUTO=pid | IDMP=(pid iid)] \
         [(MAXLEN | MINID) ['=' | '~'] threshold [LIMIT=count:int]] ('*' | id) (field value)...",
        "Add an entry to a stream, and trim the stream if asked to.",
    )];

/// An entry must fit a listpack in an RDB file, where a string costs up to `FRAMING` more bytes.
const LARGEST_ENTRY: usize = 1 << 30;
const FRAMING: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Wanted {
    Any,
    Within(u64),
    Exactly(Id),
}

impl Wanted {
    fn parse(word: &[u8]) -> CmdResult<Self> {
        match word.strip_suffix(b"-*") {
            Some(ms) => ids::parse_part(ms).map(Self::Within),
            None => ids::parse(word).map(Self::Exactly),
        }
    }

    #[inline]
    fn after(self, last: Id, now: i64) -> Result<Id, StreamError> {
        let next = last.successor().ok_or(StreamError::IdsExhausted)?;
        let id = match self {
            Self::Any => next.max(Id { ms: now as u64, seq: 0 }),
            Self::Within(ms) if ms == next.ms => next,
            Self::Within(ms) => Id { ms, seq: 0 },
            Self::Exactly(id) => id,
        };
        if id > last { Ok(id) } else { Err(StreamError::IdNotAbove) }
    }
}

#[derive(Clone, Copy)]
struct Idempotence<'a> {
    producer: &'a [u8],
    /// None if the entry's contents identify it.
    message: Option<&'a [u8]>,
}

struct Request<'a> {
    may_create: bool,
    idempotence: Option<Idempotence<'a>>,
    trim: TrimOptions,
    id: Wanted,
    first_field: usize,
}

impl<'a> Request<'a> {
    #[inline]
    fn parse(args: &Args<'a>) -> CmdResult<Self> {
        let trim = TrimOptions::default();
        let mut request =
            Self { may_create: true, idempotence: None, trim, id: Wanted::Any, first_field: 3 };
        if args.word(2) != b"*" {
            request.parse_options(args.options(2))?;
        }
        Ok(request)
    }

    fn parse_options(&mut self, mut options: Options<'a>) -> CmdResult {
        while let Some(keyword) = options.keyword() {
            match (&*keyword, options.remaining()) {
                (b"*", _) => break,
                (b"NOMKSTREAM", _) => self.may_create = false,
                (b"IDMPAUTO", 1..) | (b"IDMP", 2..) if self.idempotence.is_some() => {
                    return Err(StreamError::IdempotentTwice.into());
                }
                (b"IDMPAUTO", 1..) => match options.value()? {
                    b"" => return Err(StreamError::IdmpAutoWithoutProducer.into()),
                    producer => self.idempotence = Some(Idempotence { producer, message: None }),
                },
                (b"IDMP", 2..) => match (options.value()?, Some(options.value()?)) {
                    (b"", _) => return Err(StreamError::IdmpWithoutProducer.into()),
                    (_, Some(b"")) => return Err(StreamError::IdmpWithoutMessage.into()),
                    (producer, message) => {
                        self.idempotence = Some(Idempotence { producer, message });
                    }
                },
                _ if self.trim.take(&keyword, &mut options)? => {}
                _ => {
                    self.id = Wanted::parse(options.last())?;
                    break;
                }
            }
        }
        self.first_field = options.position();
        Ok(())
    }
}

/// Identifies an entry by its fields and values, in whatever order they come.
fn digest<'a>(pairs: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> [u8; 16] {
    let hashes = pairs.map(|(name, value)| xxh3_128_with_seed(value, xxh3_64(name)));
    hashes.fold(0, u128::wrapping_add).to_le_bytes()
}

fn xadd(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    let request = Request::parse(args)?;
    let (now, is_replaying) = (cx.db.now(), cx.db.is_replaying());
    if request.idempotence.is_some() && request.id != Wanted::Any && !is_replaying {
        return Err(StreamError::IdempotentWithId.into());
    }
    let trimming = request.trim.finish(cx, false)?;
    let fields = request.first_field..args.len();
    if fields.is_empty() || !fields.len().is_multiple_of(2) {
        return Err(CmdError::Arity("xadd"));
    } else if request.id == Wanted::Exactly(Id::ZERO) {
        return Err(StreamError::ZeroId.into());
    }
    let pairs = fields.step_by(2).map(|at| (args.word(at), args.word(at + 1)));
    let size: usize = args.words_from(request.first_field).map(|word| word.len() + FRAMING).sum();
    if size > LARGEST_ENTRY {
        return Err(StreamError::EntryTooLarge.into());
    }

    let entry = cx.db.entry::<Stream>(args.key(1))?;
    if !request.may_create && !entry.exists() {
        cx.reply.null();
        return Ok(Replay::VERBATIM);
    }
    // Nothing below can fail on a new stream.
    let (stream, mut changes) = entry.open_or(|| settings::new_stream(cx.config));
    let mut contents = [0; 16];
    let idempotence = request.idempotence.map(|Idempotence { producer, message }| {
        let message = message.unwrap_or_else(|| {
            contents = digest(pairs.clone());
            &contents
        });
        (producer, message)
    });
    if let Some((producer, message)) = idempotence.filter(|_| request.id == Wanted::Any) {
        let earlier = stream.producers.find(producer, message, stream.producers.horizon(now));
        // A repeat is not logged: a peer that did not recognise it would add the entry again.
        // Redis does log one, without an id, and it may have lapsed by the time it is replayed.
        if let Some(earlier) = earlier.or(is_replaying.then_some(Id::ZERO)) {
            stream.producers.duplicates = stream.producers.duplicates.saturating_add(1);
            ids::write(cx.reply, earlier);
            return Ok(Replay::VERBATIM);
        }
    }

    let id = request.id.after(stream.last_id, now)?;
    let limit = PageLimit::new(cx.config.stream_node_max_entries, cx.config.stream_node_max_bytes);
    stream.append(id, pairs, limit);
    changes.record(Change::one(Event::XAdd));
    ids::write(cx.reply, id);
    if !stream.producers.by_name().is_empty() {
        let horizon = stream.producers.horizon(now);
        // Two for each that can be added, so that the sweep gains on them.
        (0..2).for_each(|_| stream.producers.sweep(horizon));
    }
    if let Some((producer, message)) = idempotence {
        settings::remember(stream, producer, message, id);
        cx.replay.note_redis_only("an idempotent XADD");
    }
    let trimmed = trimming.and_then(|trimming| trimming.apply(stream, &mut changes));
    if let Some(trimmed) = &trimmed {
        trimmed.prepare_replay(cx.replay, args.word(1));
        changes.record(Change::counted(0, Event::XTrim));
    }
    Ok(cx.replay.last(|replay| {
        replay.word(b"XADD").word(args.word(1));
        if let Some((producer, message)) = idempotence {
            replay.words([b"IDMP", producer, message]);
        }
        if let Some(trimmed) = &trimmed {
            trimmed.replay(replay);
        }
        ids::spell(id, |id| replay.word(id)).words(args.words_from(request.first_field))
    }))
}
