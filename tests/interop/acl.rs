//! Random rules, and what they allow, against Redis.

use std::collections::BTreeMap;

use crate::pair::{Pair, Protocol, assert_no_disagreements};
use crate::support::generator::dice::Dice;
use crate::support::generator::{FAMILIES, Generator, Request, full_name, request};
use crate::support::wire::show;

const USERS: usize = 400;
const RIGHTS: &str = "+@all,-@all,allcommands,nocommands,+@read,+@write,-@write,+@fast,+@slow,-@slow,\
    -@dangerous,+@hash,-@string,+@keyspace,+@pubsub,+@admin,-@connection,+@array,+get,-GET,+set,\
    -set,+config,-config,+config|get,-config|set,+client|id,-client,+select|0,+SELECT|a,-select,\
    +object,-object|encoding,+cluster,-cluster|slots,+psync,~*,allkeys,resetkeys,~a,~*1*,~*[a-m]*,\
    %R~*[0-4],%W~*[3-9],%r~a,%W~a,%R~?*,%W~?*,%RW~k*,&*,&a*,&b,allchannels,resetchannels";
const OTHERS: &str = "on,off,nopass,resetpass,>a,>b,<a,#0,!0,reset,clearselectors,\
    skip-sanitize-payload,sanitize-payload,x,+nope,+@nope,-get|a,+get|,+config|x,%~a,(+get,(),(on)";
const PROBES: &str = "CONFIG GET a,CONFIG SET a b,CLIENT ID,SELECT 0,SELECT A,SELECT 1,AUTH a,\
    PUBLISH ab x,SPUBLISH c x,SUBSCRIBE a b c,PSUBSCRIBE a* ab*,UNSUBSCRIBE c,SET a b,SET a b GET,\
    EVAL x 1 a,STRLEN a,COPY a b,SORT a STORE b";

fn rules(dice: &mut Dice) -> Request {
    let mut words = Vec::new();
    for _ in 0..dice.range(1..6) {
        match dice.range(0..10) {
            0 => words.push(dice.word(OTHERS)),
            1 => words.extend([
                [b"(", &dice.word(RIGHTS)[..]].concat(),
                dice.word(RIGHTS),
                [&dice.word(RIGHTS)[..], b")"].concat(),
            ]),
            _ => words.push(dice.word(RIGHTS)),
        }
    }
    request("ACL SETUSER u", words)
}

/// Redis checks no key of such a request, which can only fail. Ruddle checks the destination.
fn miscounts_sources(subject: &Request) -> bool {
    let count = subject.get(2).and_then(|word| ruddle::text::integer::parse(word));
    matches!(&*full_name(subject), "zunionstore" | "zinterstore" | "zdiffstore")
        && !count.is_some_and(|count| (1..=subject.len() as i64 - 3).contains(&count))
}

#[test]
fn random_rules_allow_the_same() {
    let servers = Pair::start(&[]);
    let (mut dice, mut generator) = (Dice::new(1), Generator::new(1, &FAMILIES));
    // The first disagreement about each command.
    let mut found = BTreeMap::new();
    for protocol in [Protocol::Resp2, Protocol::Resp3] {
        let mut connections = servers.connect(protocol);
        for _ in 0..USERS {
            let mut requests = vec![request("ACL DELUSER u", [])];
            requests.extend((0..3).map(|_| rules(&mut dice)));
            requests.extend(["ACL LIST", "ACL GETUSER u"].map(|words| request(words, [])));
            let set_up = requests.len();
            let subjects = (0..20)
                .flat_map(|_| generator.next_step())
                .filter(|subject| !miscounts_sources(subject));
            let subjects = subjects.chain(PROBES.split(',').map(|words| request(words, [])));
            requests.extend(subjects.map(|subject| request("ACL DRYRUN u", subject)));
            let replies = connections.pipeline(&requests);
            for (index, (sent, pair)) in requests.iter().zip(&replies).enumerate() {
                // Texts are quoted differently if they are long or not UTF-8.
                let is_plain =
                    |word: &Vec<u8>| word.len() <= 128 && word.is_ascii() && !word.contains(&0);
                if !pair.agrees() && sent.iter().all(is_plain) {
                    let name = full_name(&sent[if index < set_up { 0 } else { 3 }..]);
                    let report = format!("{}\n{}\n{:?}", show(sent), pair.show(), replies[4].redis);
                    found.entry(name).or_insert(report);
                }
            }
        }
    }
    assert_no_disagreements(&found.into_values().collect::<Vec<_>>());
}
