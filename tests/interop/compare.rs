//! When two replies to a data command agree.

use std::collections::BTreeSet;
use std::mem::discriminant;
use std::time::Duration;

use crate::differences;
use crate::pair::Pair;
use crate::support::contents::Contents;
use crate::support::generator::{Request, command_name, is_keyword, request};
use crate::support::wire::Reply;

/// A member, or a field or member with its value or score.
pub type Entry<'a> = Vec<&'a Reply>;

/// What a comparison needs to know besides the request.
pub struct Context<'a> {
    /// Redis's reply to the request's `population` query.
    pub population: Option<&'a Reply>,
    /// A bound on how far apart in time the servers ran the request.
    pub skew: Duration,
    /// The servers' `list-max-listpack-size`.
    pub list_limit: i64,
}

/// For a command that picks at random, the query that lists what it picks from. For `OBJECT`, the
/// one that lists the key's elements if it is a list.
pub fn population(sent: &Request) -> Option<Request> {
    let key = sent.get(1).cloned();
    match command_name(sent).as_str() {
        "object" => Some(request("LRANGE", [sent.get(2)?.clone(), "0".into(), "-1".into()])),
        "randomkey" => Some(request("KEYS *", [])),
        "spop" | "srandmember" => Some(request("SMEMBERS", [key?])),
        "hrandfield" if sent.len() > 3 => Some(request("HGETALL", [key?])),
        "hrandfield" => Some(request("HKEYS", [key?])),
        "zrandmember" => {
            let options = if sent.len() > 3 { "0 -1 WITHSCORES" } else { "0 -1" };
            Some(request("ZRANGE", [key?].into_iter().chain(request(options, []))))
        }
        _ => None,
    }
}

/// For a command of the SCAN family, the position of its cursor.
pub fn cursor_position(sent: &Request) -> Option<usize> {
    match command_name(sent).as_str() {
        "scan" => Some(1),
        "hscan" | "sscan" | "zscan" => Some(2),
        _ => None,
    }
}

/// The next cursor and the elements in a reply of the SCAN family.
pub fn scan_page(reply: &Reply) -> Option<(u64, &[Reply])> {
    let Reply::Array(parts) = reply else { return None };
    let [cursor @ Reply::Bulk(_), Reply::Array(elements)] = &parts[..] else { return None };
    Some((cursor.text()?.parse().ok()?, elements))
}

/// How many elements of a page make one entry.
pub fn scan_width(sent: &Request) -> usize {
    let mut options = sent.iter().skip(3);
    match command_name(sent).as_str() {
        "zscan" => 2,
        "hscan" => loop {
            match options.next() {
                None => break 2,
                Some(option) if is_keyword(option, "NOVALUES") => break 1,
                Some(_) => drop(options.next()),
            }
        },
        _ => 1,
    }
}

pub fn check(sent: &Request, replies: &Pair<Reply>, context: &Context) -> Result<(), String> {
    let Pair { redis, ruddle } = replies;
    if redis == ruddle || differences::is_deliberate(sent, redis, ruddle) {
        return Ok(());
    }
    ensure(!redis.is_error() && !ruddle.is_error(), "the replies differ")?;
    ensure(discriminant(redis) == discriminant(ruddle), "the reply types differ")?;
    if command_name(sent) == "object" {
        // Redis changes a hash's layout even for a command that gives no field a deadline.
        if (redis.text(), ruddle.text()) == (Some("listpackex"), Some("listpack")) {
            return Ok(());
        }
        let is_open = |list| differences::is_open_list_encoding(list, context.list_limit, ruddle);
        return ensure(context.population.is_some_and(is_open), "the replies differ");
    }
    if let Some(population) = context.population {
        return check_sample(sent, replies, population);
    }
    if cursor_position(sent).is_some() {
        // Pages may differ. Whole iterations are compared apart from this.
        return ensure(scan_page(ruddle).is_some(), "not a cursor and a page");
    }
    match command_name(sent).as_str() {
        "keys" | "hkeys" | "hvals" | "smembers" | "sinter" | "sunion" | "sdiff" => {
            same_entries(replies.map(|reply| entries(reply, 1)))
        }
        "hgetall" => same_entries(replies.map(|reply| entries(reply, 2))),
        "dump" => {
            let values = replies.map(|reply| Contents::of_payload(reply.bytes()?).ok());
            let values = values.map(|value| value.clone().map(Contents::sorted));
            ensure(values.redis.is_some() && values.agrees(), "the payloads hold different values")
        }
        "xadd" | "xinfo" | "xpending" | "xreadgroup"
            if crate::streams::agree_but_for_times(sent, replies) =>
        {
            Ok(())
        }
        "ttl" | "httl" => check_time_left(replies, context.skew.as_secs() + 1),
        "pttl" | "hpttl" => check_time_left(replies, context.skew.as_millis() as u64 + 2),
        _ => Err(first_difference(replies)),
    }
}

/// The entries of a reply, whether it is a map, a flat or nested array, or a single element.
pub fn entries(reply: &Reply, width: usize) -> Vec<Entry<'_>> {
    match (reply, reply.items()) {
        (Reply::Map(pairs), _) => pairs.iter().map(|(key, value)| vec![key, value]).collect(),
        (_, Some(items @ [Reply::Array(_), ..])) => {
            items.iter().map(|item| item.items().unwrap_or_default().iter().collect()).collect()
        }
        (_, Some(items)) => items.chunks(width).map(|entry| entry.iter().collect()).collect(),
        _ if reply.is_null() => Vec::new(),
        _ => vec![vec![reply]],
    }
}

/// Compares entries in any order, counting repeats.
pub fn same_entries(mut lists: Pair<Vec<Entry>>) -> Result<(), String> {
    lists.map_mut(|list| list.sort_unstable());
    if lists.agrees() {
        return Ok(());
    }
    let common = lists.redis.iter().zip(&lists.ruddle).take_while(|(a, b)| a == b).count();
    Err(format!(
        "of {} and {} entries, the first in sorted order that differ are\n{}",
        lists.redis.len(),
        lists.ruddle.len(),
        lists.map(|list| list.get(common)).show(),
    ))
}

fn check_sample(sent: &Request, replies: &Pair<Reply>, population: &Reply) -> Result<(), String> {
    let layout = |reply: &Reply| {
        reply.items().map(|items| items.iter().map(discriminant).collect::<Vec<_>>())
    };
    ensure(replies.map(layout).agrees(), "the samples differ in size or layout")?;

    let width = if sent.len() > 3 { 2 } else { 1 };
    let population: BTreeSet<Entry> = entries(population, width).into_iter().collect();
    let sample = entries(&replies.ruddle, width);
    if let Some(stranger) = sample.iter().find(|entry| !population.contains(*entry)) {
        return Err(format!("{stranger:?} is not there to be picked"));
    }
    let may_repeat = sent.get(2).is_some_and(|count| count.starts_with(b"-"));
    let distinct = sample.iter().collect::<BTreeSet<_>>().len();
    ensure(may_repeat || distinct == sample.len(), "the sample has repeats")
}

fn check_time_left(replies: &Pair<Reply>, tolerance: u64) -> Result<(), String> {
    match (&replies.redis, &replies.ruddle) {
        (Reply::Integer(a @ 0..), Reply::Integer(b @ 0..)) if a.abs_diff(*b) <= tolerance => Ok(()),
        (Reply::Array(a), Reply::Array(b)) if a.len() == b.len() => {
            a.iter().zip(b).filter(|(a, b)| a != b).try_for_each(|(a, b)| {
                check_time_left(&Pair { redis: a.clone(), ruddle: b.clone() }, tolerance)
            })
        }
        _ => Err(format!("the times differ by more than {tolerance}")),
    }
}

/// Long replies are shortened in reports, so this says where to look.
fn first_difference(replies: &Pair<Reply>) -> String {
    fn common<T: PartialEq>(a: &[T], b: &[T]) -> usize {
        a.iter().zip(b).take_while(|(a, b)| a == b).count()
    }
    match (&replies.redis, &replies.ruddle) {
        (Reply::Bulk(a), Reply::Bulk(b)) => format!("the replies differ at byte {}", common(a, b)),
        (Reply::Array(a), Reply::Array(b)) => {
            let at = common(a, b);
            let elements = Pair { redis: a.get(at), ruddle: b.get(at) };
            format!("the replies differ at element {at}\n{}", elements.show())
        }
        _ => "the replies differ".to_owned(),
    }
}

fn ensure(holds: bool, complaint: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(complaint.to_owned()) }
}

#[test]
fn loose_comparisons_still_reject_wrong_replies() {
    let decode = |text: &str| Reply::read(&mut text.replace(' ', "\r\n").as_bytes()).unwrap();
    let members = decode("*3 $1 a $1 b $1 c ");
    for (command, redis, ruddle, agree) in [
        ("SMEMBERS k", "~2 $1 a $1 b ", "~2 $1 b $1 a ", true),
        ("SMEMBERS k", "~2 $1 a $1 b ", "*2 $1 a $1 b ", false),
        ("SMEMBERS k", "~2 $1 a $1 b ", "~3 $1 a $1 b $1 b ", false),
        ("HGETALL k", "*4 $1 a $1 1 $1 b $1 2 ", "*4 $1 b $1 2 $1 a $1 1 ", true),
        ("HGETALL k", "*4 $1 a $1 1 $1 b $1 2 ", "*4 $1 a $1 2 $1 b $1 1 ", false),
        ("LRANGE k 0 1", "*2 $1 a $1 b ", "*2 $1 b $1 a ", false),
        ("SRANDMEMBER k", "$1 a ", "$1 c ", true),
        ("SRANDMEMBER k", "$1 a ", "$1 x ", false),
        ("SRANDMEMBER k -2", "*2 $1 a $1 b ", "*2 $1 c $1 c ", true),
        ("SRANDMEMBER k 2", "*2 $1 a $1 b ", "*2 $1 c $1 c ", false),
        ("SRANDMEMBER k 2", "*2 $1 a $1 b ", "*1 $1 c ", false),
        ("PTTL k", ":5000 ", ":4999 ", true),
        ("PTTL k", ":5000 ", ":4000 ", false),
        ("TTL k", ":-1 ", ":-2 ", false),
        ("MEMORY USAGE k", ":56 ", ":20 ", true),
        ("MEMORY USAGE k", ":56 ", "$-1 ", false),
    ] {
        let sent = request(command, []);
        let context = Context {
            population: population(&sent).map(|_| &members),
            skew: Duration::ZERO,
            list_limit: -2,
        };
        let verdict = check(&sent, &Pair { redis, ruddle }.map(|text| decode(text)), &context);
        assert_eq!(verdict.is_ok(), agree, "{command}: {redis} and {ruddle}: {verdict:?}");
    }
}
