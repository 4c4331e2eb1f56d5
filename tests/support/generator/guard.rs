//! Keeps out requests whose outcome depends on timing or is unspecified, or that are very costly.
//! It judges the finished request, because a mutation can move any value to any position.

use super::dice::Dice;
use super::keys::Kind;
use super::{Request, command_name, is_keyword, request, text};

/// No run lasts as long as the shortest time to live, in milliseconds.
const SHORTEST_TTL: i128 = 3_600_000;
/// Deadlines from 2001 to 2100, in milliseconds, are neither surely past nor surely far.
const PRESENT_ERA: std::ops::Range<i128> = 1_000_000_000_000..4_100_000_000_000;
const LONGEST_STRING: i64 = 1 << 20;
/// Past this length, servers refuse to grow a string.
const STRING_LIMIT: i64 = 512 << 20;
const MOST_REPEATS: i64 = 10_000;

enum Expiry {
    After(i128),
    At(i128),
}

pub fn is_comparable(request: &Request) -> bool {
    let name = command_name(request);
    let number_at = |position: usize| request.get(position).and_then(|word| integer(word));
    let has = |keyword| request[1..].iter().any(|word| is_keyword(word, keyword));
    let is_kind = |position: usize, kind: Kind| {
        request.get(position).is_none_or(|key| key.starts_with(kind.prefix().as_bytes()))
    };
    let is_timeless = expiries(&name, request).iter().all(|expiry| match expiry {
        Expiry::After(span) => !(1..SHORTEST_TTL).contains(span),
        Expiry::At(deadline) => !PRESENT_ERA.contains(deadline),
    });
    is_timeless
        && super::stream::is_timeless(request)
        && match name.as_str() {
            // Redis answers twice if it finds the digest malformed after it has served GET.
            "set" if has("GET") => request.windows(2).all(|option| {
                let is_digest = ["IFDEQ", "IFDNE"].iter().any(|name| is_keyword(&option[0], name));
                !is_digest || option[1].len() == 16
            }),
            // Redis cuts the index to 32 bits for a short list, and so sets another element.
            "lset" => number_at(2).is_none_or(|index| i32::try_from(index).is_ok()),
            // Redis lets the deadline overflow, and so deletes the key.
            "restore" if !has("ABSTTL") => number_at(2).is_none_or(|ttl| ttl < i64::MAX / 2),
            "setrange" => number_at(2).is_none_or(is_cheap_length),
            "setbit" => number_at(2).is_none_or(|bit| is_cheap_length(bit / 8)),
            "bitfield" | "bitfield_ro" if request.iter().any(|word| is_huge_field_index(word)) => {
                false
            }
            "bitfield" => request.windows(3).all(|operation| {
                let writes = ["SET", "INCRBY"].iter().any(|op| is_keyword(&operation[0], op));
                !writes || is_cheap_field_offset(&operation[2])
            }),
            "srandmember" | "hrandfield" | "zrandmember" => {
                number_at(2).is_none_or(|count| count >= -MOST_REPEATS || count == i64::MIN)
            }
            "lcs" => is_kind(1, Kind::Short) && is_kind(2, Kind::Short),
            "zrangebylex" | "zrevrangebylex" | "zlexcount" | "zremrangebylex" => {
                is_kind(1, Kind::Lexical)
            }
            "zrange" if has("BYLEX") => is_kind(1, Kind::Lexical),
            "zrangestore" if has("BYLEX") => is_kind(2, Kind::Lexical),
            // Ties among text weights, and a set that is not sorted, come in any order.
            "sort" | "sort_ro" => request.windows(2).all(|option| {
                !is_keyword(&option[0], "BY") || (option[1].contains(&b'*') && !has("ALPHA"))
            }),
            _ => true,
        }
}

/// Requests that read the deadlines that a request may have set. One that was counted from the
/// server's clock is then replaced with a fixed one, so that all later replies are exact.
pub fn settle_deadlines(sent: &Request, dice: &mut Dice) -> Vec<Request> {
    let name = command_name(sent);
    let expiries = expiries(&name, sent);
    if expiries.is_empty() {
        return Vec::new();
    }
    let is_relative = expiries.iter().any(|expiry| matches!(expiry, Expiry::After(_)));
    if name.starts_with('h') {
        // Any word may be a field.
        let fields = [text("FIELDS"), text(sent.len() - 2)].into_iter().chain(sent[2..].to_vec());
        let key = &sent[1];
        let on_fields = |words: &str| {
            let mut sent = request(words, fields.clone());
            sent.insert(1, key.clone());
            sent
        };
        if !is_relative {
            return vec![on_fields("HPEXPIRETIME")];
        }
        return vec![
            on_fields("HPTTL"),
            on_fields(&format!("HPEXPIREAT {} XX", dice.far_deadline())),
        ];
    }
    let keys: Vec<_> = match name.as_str() {
        "msetex" => sent.iter().skip(2).step_by(2).collect(),
        _ => vec![&sent[1]],
    };
    let mut follow_ups = Vec::new();
    for key in keys {
        if is_relative {
            follow_ups.push(request("PTTL", [key.clone()]));
            let deadline = text(dice.far_deadline());
            follow_ups.push(request("PEXPIREAT", [key.clone(), deadline, text("XX")]));
        } else {
            follow_ups.push(request("PEXPIRETIME", [key.clone()]));
        }
    }
    follow_ups
}

/// Every argument that may be taken as an expiry, in milliseconds.
fn expiries(name: &str, request: &Request) -> Vec<Expiry> {
    let expiry = |unit: &[u8], amount: &[u8]| {
        let amount = i128::from(integer(amount)?);
        match unit.to_ascii_uppercase().as_slice() {
            b"EX" | b"SETEX" | b"EXPIRE" | b"HEXPIRE" => Some(Expiry::After(amount * 1000)),
            b"PX" | b"PSETEX" | b"PEXPIRE" | b"HPEXPIRE" => Some(Expiry::After(amount)),
            b"EXAT" | b"EXPIREAT" | b"HEXPIREAT" => Some(Expiry::At(amount * 1000)),
            b"PXAT" | b"PEXPIREAT" | b"HPEXPIREAT" => Some(Expiry::At(amount)),
            _ => None,
        }
    };
    match name {
        "set" | "getex" | "msetex" | "increx" | "hgetex" | "hsetex" => {
            request.windows(2).filter_map(|option| expiry(&option[0], &option[1])).collect()
        }
        "restore" => {
            let is_absolute = request.iter().skip(4).any(|word| is_keyword(word, "ABSTTL"));
            let unit: &[u8] = if is_absolute { b"PXAT" } else { b"PX" };
            request.get(2).and_then(|amount| expiry(unit, amount)).into_iter().collect()
        }
        _ => request.get(2).and_then(|amount| expiry(&request[0], amount)).into_iter().collect(),
    }
}

fn is_cheap_length(bytes: i64) -> bool {
    !(LONGEST_STRING..STRING_LIMIT).contains(&bytes)
}

/// Multiplying such an index by the width overflows in Redis.
fn is_huge_field_index(offset: &[u8]) -> bool {
    offset.strip_prefix(b"#").and_then(integer).is_some_and(|index| index.checked_mul(64).is_none())
}

fn is_cheap_field_offset(offset: &[u8]) -> bool {
    match offset.strip_prefix(b"#") {
        Some(index) => integer(index).is_none_or(|index| (-1..LONGEST_STRING / 8).contains(&index)),
        None => integer(offset).is_none_or(|bit| is_cheap_length(bit / 8)),
    }
}

fn integer(word: &[u8]) -> Option<i64> {
    str::from_utf8(word).ok()?.parse().ok()
}
