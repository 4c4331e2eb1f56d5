//! Takes transactions and scripts apart, so that each command inside is judged by its own rules.

use crate::pair::Pair;
use crate::support::generator::nesting::relayed;
use crate::support::generator::{Request, command_name};
use crate::support::wire::Reply;

/// A request with its step's number, and its replies.
type Exchange = ((u64, Request), Pair<Reply>);

/// Whatever does not have the same outline on both servers is left as it is, to fail comparison.
pub fn unfold(exchanges: impl Iterator<Item = Exchange>) -> Vec<Exchange> {
    let (mut unfolded, mut queued) = (Vec::new(), Vec::new());
    for ((step, sent), replies) in exchanges {
        let name = command_name(&sent);
        let sent = (step, relayed(&sent).map(<[_]>::to_vec).unwrap_or(sent));
        match replies {
            Pair { redis: Reply::Simple(ref status), .. }
                if status == b"QUEUED" && replies.agrees() =>
            {
                queued.push(sent);
            }
            Pair { redis: Reply::Array(redis), ruddle: Reply::Array(ruddle) }
                if name == "exec" && [redis.len(), ruddle.len()] == [queued.len(); 2] =>
            {
                let pairs = redis.into_iter().zip(ruddle);
                unfolded.extend(
                    queued.drain(..).zip(pairs.map(|(redis, ruddle)| Pair { redis, ruddle })),
                );
                unfolded.push((sent, Pair { redis: Reply::ok(), ruddle: Reply::ok() }));
            }
            _ => {
                if name == "exec" || name == "discard" {
                    queued.clear();
                }
                unfolded.push((sent, replies));
            }
        }
    }
    unfolded
}
