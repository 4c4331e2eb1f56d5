//! Every speed figure rests on the requests being what a row says and the replies being counted
//! exactly. A test target of its own, since the benchmark has no test harness.

#[path = "../sweep/coverage.rs"]
mod coverage;
#[allow(dead_code, reason = "the test reads only the requests")]
#[path = "../sweep/families/mod.rs"]
mod families;
mod pool;
#[allow(dead_code, reason = "only the rows need it here")]
mod replies;
mod scanner;
mod template;

/// Where the benchmark's other modules find it.
mod load {
    pub use crate::replies::Replies;
}

use std::collections::HashSet;

use pool::Pool;
use scanner::{Scanner, Tally};

fn requests(pool: &Pool) -> Vec<String> {
    let text = |index| pool.pipeline(index).parts.concat();
    let words = |bytes: Vec<u8>| {
        let text = String::from_utf8(bytes).expect("the template has no random bytes");
        text.lines().filter(|line| !line.starts_with(['*', '$'])).collect::<Vec<_>>().join(" ")
    };
    (0..pool.pipelines()).map(text).map(words).collect()
}

#[test]
fn replies_end_at_their_last_byte_however_they_are_split() {
    let replies = [
        "+OK\r\n".repeat(5),
        "$6\r\n-ERR\r\n\r\n".repeat(3),
        ":0\r\n:0\r\n:1234567890\r\n:-1\r\n".into(),
        "$-1\r\n$-1\r\n*-1\r\n*0\r\n$0\r\n\r\n".into(),
        "*2\r\n*2\r\n*2\r\n:1\r\n:1\r\n$-1\r\n$2\r\nab\r\n$2\r\ncd\r\n".into(),
        "_\r\n%1\r\n,1.5\r\n~1\r\n:7\r\n".into(),
        format!("*20\r\n{}", "$4\r\n$4\r\n\r\n$1\r\n-\r\n".repeat(10)),
    ]
    .concat();
    for size in 1..=replies.len() {
        let (mut scanner, mut tally) = (Scanner::default(), Tally::default());
        scanner.expect(5 + 3 + 4 + 5 + 2 + 2 + 1);
        for chunk in replies.as_bytes().chunks(size) {
            assert!(!scanner.is_done(), "done early in chunks of {size}");
            scanner.feed(chunk, &mut tally).unwrap();
        }
        assert!(scanner.is_done(), "not done in chunks of {size}");
        assert_eq!(tally, Tally { nulls: 7, zeros: 2, elements: 29 });
    }
}

#[test]
fn errors_and_surplus_replies_fail() {
    let cases = [
        "+OK\r\n-ERR no\r\n",
        "*2\r\n:1\r\n-ERR no\r\n",
        "$x\r\n",
        "+OK\n",
        "+OK\r\n+OK\r\n+OK\r\n+OK\r\n",
        ":1\r\n:1\r\n*1\r\n:1\r\n",
    ];
    for replies in cases {
        for size in 1..=replies.len() {
            let (mut scanner, mut tally) = (Scanner::default(), Tally::default());
            scanner.expect(2);
            let mut chunks = replies.as_bytes().chunks(size);
            assert!(chunks.any(|chunk| scanner.feed(chunk, &mut tally).is_err()), "{replies:?}");
        }
    }
}

#[test]
fn a_cut_body_is_skippable() {
    let mut scanner = Scanner::default();
    scanner.expect(1);
    scanner.feed(b"$100\r\nabc", &mut Tally::default()).unwrap();
    assert_eq!((scanner.skippable(), scanner.last_body()), (99, 102));
}

#[test]
fn templates_expand_and_the_last_pipeline_is_short() {
    let pool = Pool::exact("A k:{seq/2}{pad:2} {seq%2}; B {seq+1k} *2", 4, 3);
    let first = "A k:000000000000xx 0 B 1000 1000 A k:000000000000xx 1 B 1001 1001";
    assert_eq!(requests(&pool), [first, "A k:000000000001xx 0 B 1002 1002"]);
    assert_eq!([pool.pipeline(0).commands, pool.pipeline(1).commands], [4, 2]);
}

#[test]
fn a_tail_completes_its_request() {
    let request = Pool::exact("SET k {tail:10}", 1, 1).pipeline(0).parts.concat();
    let value = request.strip_prefix(b"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$10\r\n").unwrap();
    assert_eq!(&value[10..], b"\r\n");
}

#[test]
fn templates_agree_on_each_step() {
    let numbers = |template| requests(&Pool::span(template, 1, 5..1005));
    assert_eq!(numbers("{each} a").concat().replace('a', "b"), numbers("{each} b").concat());
    assert_eq!(numbers("{each%1k}").into_iter().collect::<HashSet<_>>().len(), 1000);
    assert_eq!(numbers("{seq} {hex:6869}")[0], "5 hi");
}

#[test]
fn zipf_favours_the_first_numbers() {
    let drawn = requests(&Pool::exact("{zipf:1k}", 1, 10_000));
    let count = |number| drawn.iter().filter(|text| *text == number).count();
    // The weights add up to 7.73.
    assert!((1200..1400).contains(&count("0")) && (580..720).contains(&count("1")));
}

#[test]
fn pools_spread_over_their_keys() {
    let distinct = |pool| requests(&pool).into_iter().collect::<HashSet<_>>().len();
    assert_eq!(distinct(Pool::exact("DEL {shuffled:1k}", 1, 900)), 900);
    assert!((960..=1000).contains(&distinct(Pool::cyclic("GET {rand:1k} {last}", 1))));
}
