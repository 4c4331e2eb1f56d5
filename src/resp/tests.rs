use bytes::{BufMut, Bytes};
use rand::prelude::*;

use super::*;

const OPEN: Limits = Limits { max_bulk_len: 512 << 20, authenticated: true };

type Words = Vec<Vec<u8>>;

/// Delivers `stream` the way a socket would, in reads of at most `next_read()` bytes.
fn parse_in_reads(
    mut stream: &[u8],
    limits: Limits,
    mut next_read: impl FnMut() -> usize,
) -> (Vec<Words>, Option<ProtocolError>) {
    let (mut input, mut requests) = (Input::default(), Vec::new());
    while !stream.is_empty() {
        let mut target = input.read_target();
        let len = next_read().min(stream.len()).min(target.remaining_mut());
        assert!(len > 0);
        target.put_slice(&stream[..len]);
        stream = &stream[len..];
        // Sometimes reading runs ahead of execution, as it does for a client that is held back.
        let patience = if stream.is_empty() { usize::MAX } else { next_read() % 5 };
        for _ in 0..patience {
            match input.batch(limits) {
                Err(error) => return (requests, Some(error)),
                Ok(batch) if batch.is_empty() => break,
                Ok(batch) => requests.push(batch.request(0).words_from(0).map(Vec::from).collect()),
            }
            input.consume(1);
        }
        if input.is_idle() {
            input.reset();
        }
    }
    (requests, None)
}

fn error_of(stream: &[u8], limits: Limits) -> Option<ProtocolError> {
    let whole = parse_in_reads(stream, limits, || usize::MAX - 1).1;
    assert_eq!(parse_in_reads(stream, limits, || 1).1, whole);
    whole
}

#[test]
fn any_split_of_the_bytes_gives_the_same_requests() {
    let mut rng = SmallRng::seed_from_u64(1);
    let sizes = [0, 1, 9, 10, 99, 100, 999, 1000, LARGE - 1, LARGE, 100_000];
    for longest_read in [3, 50, 5000, 200_000] {
        let sizes = &sizes[..if longest_read < 100 { 8 } else { sizes.len() }];
        let (mut stream, mut requests) = (Output::default(), Vec::<Words>::new());
        for _ in 0..100 {
            let words: Words = (0..*[1, 2, 3, 12].choose(&mut rng).unwrap())
                .map(|_| {
                    vec![*b"\r\n$*a".choose(&mut rng).unwrap(); *sizes.choose(&mut rng).unwrap()]
                })
                .collect();
            stream.bulks(words.iter());
            requests.push(words);
            if rng.random_bool(0.2) {
                stream.copy(b"\r\n*0\r\n*-1\r\nSET \"a b\" 'c'\n");
                requests.push(vec![b"SET".into(), b"a b".into(), b"c".into()]);
            }
        }
        let parsed =
            parse_in_reads(&stream.take_bytes(), OPEN, || rng.random_range(1..=longest_read));
        assert!(parsed == (requests, None), "reads of up to {longest_read}");
    }
}

#[test]
fn names_each_protocol_error() {
    use ProtocolError::*;
    let long = |prefix: &str| format!("{prefix}{}", "1".repeat(70_000));
    let cases = [
        ("*x\r\n".into(), BadCount),
        ("*01\r\n$1\r\n".into(), BadCount),
        ("*2147483648\r\n".into(), BadCount),
        ("*1\r\n+a\r\n".into(), ExpectedBulk(b'+')),
        ("*1\r\n\r\n".into(), ExpectedBulk(b'\r')),
        ("*1\r\n$-1\r\n".into(), BadLength),
        ("*1\r\n$04\r\nPING\r\n".into(), BadLength),
        ("*1\r\n$536870913\r\n".into(), BadLength),
        ("*1\r\n$3\r\nPING\r\n".into(), ExpectedCrlf),
        ("\"a\r\n".into(), UnbalancedQuotes),
        (long(""), LongInline),
        (long("*"), LongCountLine),
        (long("*1\r\n$"), LongLengthLine),
    ];
    for (stream, error) in cases {
        assert_eq!(error_of(stream.as_bytes(), OPEN), Some(error));
    }
    let closed = Limits { authenticated: false, ..OPEN };
    assert_eq!(error_of(b"*11\r\n$1\r\n", closed), Some(UnauthenticatedCount));
    assert_eq!(error_of(b"*1\r\n$16385\r\n", closed), Some(UnauthenticatedLength));
}

#[test]
fn requests_before_an_error_are_executed() {
    let (requests, error) = parse_in_reads(b"PING\r\n*x\r\nPING\r\n", OPEN, || 99);
    assert_eq!((requests.len(), error), (1, Some(ProtocolError::BadCount)));
}

#[test]
fn a_declared_length_allocates_nothing() {
    let mut input = Input::default();
    input.feed(b"*2000000000\r\n$500000000\r\nabc");
    assert!(input.batch(OPEN).unwrap().is_empty());
    assert!(input.size() < 100);
    assert!(input.read_target().get_ref().capacity() < 100_000);
}

#[test]
fn a_request_holds_its_large_words_once() {
    for small in [1, 100, 5000] {
        let mut stream = Output::default();
        stream.bulks((0..400).map(|index| vec![b'a'; [small, LARGE][index % 2]]));
        let stream = stream.take_bytes();
        let (mut input, mut rest) = (Input::default(), &stream[..]);
        while input.batch(OPEN).unwrap().is_empty() {
            let mut target = input.read_target();
            target.put_slice(rest.split_off(..target.remaining_mut().min(rest.len())).unwrap());
        }
        assert!((200 * LARGE..stream.len() * 51 / 50).contains(&input.size()), "{small}");
        input.consume(1);
        input.reset();
        assert_eq!(input.size(), 0);
    }
}

#[test]
fn random_bytes_never_panic() {
    let mut rng = SmallRng::seed_from_u64(1);
    let pieces =
        ["*", "$", "\r\n", "\r", "\n", "1", "2", "0", "-", "a", "\"", " ", "*1\r\n", "$1\r\n"];
    for _ in 0..20_000 {
        let stream: String = (0..12).map(|_| *pieces.choose(&mut rng).unwrap()).collect();
        error_of(stream.as_bytes(), OPEN);
    }
}

#[test]
fn each_protocol_has_its_own_shapes() {
    let written = |protocol| {
        let mut out = Output::default();
        out.protocol = protocol;
        out.map(1);
        out.set(999);
        out.int(-1);
        out.int(1000);
        out.double(1.5);
        out.null();
        out.null_array();
        out.verbatim(b"hi");
        out.error("ERR a\r\nb");
        String::from_utf8(out.take_bytes()).unwrap().replace("\r\n", "|")
    };
    assert_eq!(written(Protocol::Resp2), "*2|*999|:-1|:1000|$3|1.5|$-1|*-1|$2|hi|-ERR a  b|");
    assert_eq!(written(Protocol::Resp3), "%1|~999|:-1|:1000|,1.5|_|_|=6|txt:hi|-ERR a  b|");
}

#[test]
fn shared_strings_keep_their_place_through_edits_and_partial_sends() {
    let mut rng = SmallRng::seed_from_u64(1);
    let (mut out, mut model) = (Output::default(), Vec::new());
    for _ in 0..5000 {
        let (mark, model_mark) = (out.mark(), model.len());
        for _ in 0..rng.random_range(0..4) {
            let text = vec![rng.random(); rng.random_range(0..5)];
            model.extend(&text);
            if rng.random() { out.share(Bytes::from(text)) } else { out.copy(&text) }
        }
        match rng.random_range(0..4) {
            0 => {
                out.rewind(mark);
                model.truncate(model_mark);
            }
            1 => {
                out.insert(mark, |out| out.array(2));
                model.splice(model_mark..model_mark, *b"*2\r\n");
            }
            _ => {
                let sent = rng.random_range(0..=model.len());
                out.advance(sent);
                model.drain(..sent);
            }
        }
        assert_eq!(out.pieces().collect::<Vec<_>>().concat(), model);
        assert_eq!(out.len(), model.len());
    }
}

#[test]
fn a_huge_word_arrives_whole_between_its_neighbours() {
    let (mut rng, mut huge) = (SmallRng::seed_from_u64(1), vec![0; 9_000_001]);
    rng.fill_bytes(&mut huge);
    let (words, mut stream) = (vec![b"SET".to_vec(), huge, b"after".to_vec()], Output::default());
    (0..2).for_each(|_| stream.bulks(words.iter()));
    let parsed = parse_in_reads(&stream.take_bytes(), OPEN, || rng.random_range(1..1 << 20));
    assert!(parsed == (vec![words; 2], None));
}
