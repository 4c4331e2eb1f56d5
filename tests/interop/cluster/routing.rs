//! Generated commands are redirected alike, whatever state their slots are in.

use rand::prelude::*;

use super::apart;
use super::replies::{expand, twins};
use crate::differential::number_from_env;
use crate::pair::assert_no_disagreements;
use crate::support::cluster::tell;
use crate::support::generator::{
    FAMILIES, Generator, Request, command_name, is_key_name, is_keyword, request,
};
use crate::support::wire::{Reply, show};

const STEPS: usize = 6000;
/// For slots that are here, leaving, arriving, elsewhere and vacant.
const TAGS: [&str; 8] = ["{c}", "{b}", "{b}", "{b}", "{a}", "{a}", "{d}", "{p}"];
const VERDICTS: [&str; 6] =
    ["MOVED", "ASK", "CROSSSLOT", "TRYAGAIN", "CLUSTERDOWN", "ERR Script attempted"];

fn verdict(reply: &Reply) -> Option<(usize, &Reply)> {
    let Reply::Error(text) = reply else { return None };
    Some((VERDICTS.iter().position(|start| text.starts_with(start.as_bytes()))?, reply))
}

/// With part of its step redirected, such a request could wait for ever, or leave other keys on
/// the two sides.
fn is_unpredictable(sent: &Request) -> bool {
    let name = command_name(sent);
    let is_timed = |word: &Vec<u8>| {
        let word = String::from_utf8_lossy(word).to_ascii_uppercase();
        ["BLOCK", "EX", "PX", "EXAT", "PXAT"].contains(&&*word)
            || ["EXPIRE", "SETEX", "RESTORE"].iter().any(|part| word.contains(part))
    };
    ["bl", "br", "bz", "spop"].iter().any(|start| name.starts_with(start))
        || sent.iter().any(|word| is_timed(word) || is_keyword(word, "SPOP"))
}

#[test]
fn generated_commands_are_redirected_alike() {
    apart(|| {
        let seed = number_from_env("INTEROP_SEED").unwrap_or(1);
        let (mut generator, mut rng) =
            (Generator::new(seed, &FAMILIES), SmallRng::seed_from_u64(seed));
        let nodes = twins();
        let mut connections = nodes.map(|node| node.connect());
        let (mut found, mut seen) = (Vec::new(), [0; VERDICTS.len()]);
        nodes.map(|node| tell(node, &expand("CLUSTER SETSLOT 15495 IMPORTING $OTHER")));
        for step in 0..STEPS {
            if step % 500 == 0 {
                let state = if step % 1000 == 0 { "STABLE" } else { "MIGRATING $OTHER" };
                nodes.map(|node| tell(node, &expand(&format!("CLUSTER SETSLOT 3300 {state}"))));
            }
            let mut requests = match step % 10 {
                0 => generator.next_transaction(),
                1 => generator.next_scripted_step(),
                _ => generator.next_step(),
            };
            requests.retain(|sent| !is_unpredictable(sent));
            let (usual, asks) = (TAGS.choose(&mut rng).unwrap(), rng.random_bool(0.7));
            for key in requests.iter_mut().flatten().filter(|word| is_key_name(word)) {
                let tag =
                    if rng.random_bool(0.05) { TAGS.choose(&mut rng).unwrap() } else { usual };
                key.splice(..0, tag.bytes());
            }
            let requests: Vec<_> = (requests.into_iter())
                .flat_map(|sent| asks.then(|| request("ASKING", [])).into_iter().chain([sent]))
                .collect();
            for (sent, replies) in requests.iter().zip(connections.pipeline(&requests)) {
                let verdicts = replies.map(verdict);
                verdicts.redis.iter().for_each(|(kind, _)| seen[*kind] += 1);
                // Redis routes by the leading digits of a count of keys that it then refuses.
                let is_miscounted = format!("{:?}", replies.ruddle).contains("ERR numkeys");
                if !verdicts.agrees() && !is_miscounted && found.len() < 20 {
                    found.push(format!(
                        "seed {seed}, step {step}: {}\n{}",
                        show(sent),
                        replies.show()
                    ));
                }
            }
        }
        assert_no_disagreements(&found);
        assert!(!seen.contains(&0), "{VERDICTS:?} came {seen:?} times");
    });
}
