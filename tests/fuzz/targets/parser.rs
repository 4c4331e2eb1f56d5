//! Any split of the bytes gives the same requests, and the same error after them.
//!
//! The first byte picks the limits and the split. [`FILLER`] stands for a long run of bytes.

use bytes::BufMut;
use rand::prelude::*;
use ruddle::resp::{Input, LARGE, Limits, ProtocolError};

use super::{Target, split};
use crate::support::generator::Request;

pub const TARGET: Target = Target { name: "parser", run, seeds, mutate: None, quick_runs: 200 };

const FILLER: &[u8] = b"<...>";
const MOST_FILLERS: usize = 4;

fn run(input: &[u8]) {
    let Some((&choice, rest)) = input.split_first() else { return };
    let parts = split(rest, FILLER);
    let stream = parts[..parts.len().min(MOST_FILLERS + 1)].join(&[b'1'; LARGE - 4][..]);
    let limits = Limits { max_bulk_len: 1 << 20, authenticated: choice & 1 == 0 };
    let whole = parse(&stream, limits, || (usize::MAX, usize::MAX));
    let rng = &mut SmallRng::seed_from_u64(choice.into());
    let longest = [1, 4, 30, 300][usize::from(choice >> 1 & 3)] * (1 + stream.len() / 500);
    let pieces = parse(&stream, limits, || (rng.random_range(1..=longest), rng.random_range(0..4)));
    assert!(whole == pieces, "whole: {:?}, in pieces: {:?}", whole.1, pieces.1);
}

/// `next_turn` gives how many bytes to read, and how many requests to take after that.
fn parse(
    mut stream: &[u8],
    limits: Limits,
    mut next_turn: impl FnMut() -> (usize, usize),
) -> (Vec<Request>, Option<ProtocolError>) {
    let (mut input, mut requests) = (Input::default(), Vec::new());
    while !stream.is_empty() {
        let ((len, count), mut target) = (next_turn(), input.read_target());
        let len = len.min(stream.len()).min(target.remaining_mut());
        assert!(len > 0, "there is no room to read into");
        target.put_slice(stream.split_off(..len).unwrap());
        for _ in 0..if stream.is_empty() { usize::MAX } else { count } {
            match input.batch(limits) {
                Err(error) => return (requests, Some(error)),
                Ok(batch) if batch.is_empty() => break,
                Ok(batch) => requests.push(batch.request(0).words_from(0).map(Vec::from).collect()),
            }
            input.consume(1);
        }
        assert!(input.size() < 16 << 20);
        if input.is_idle() {
            input.reset();
        }
    }
    (requests, None)
}

fn seeds() -> Vec<Vec<u8>> {
    let streams = [
        "*2\r\n$3\r\nGET\r\n$1\r\nk\r\n*0\r\n*-1\r\n*1\r\n$0\r\n\r\n",
        "SET \"a\\x41\\n\" 'b\\'c'\r\n\r\nPING\n*1\r\n$4\r\nPING\r\n",
        "*3\r\n$32768\r\n<...>abcd\r\n$10\r\n0123456789\r\n$32767\r\n<...>abc\r\nPING\r\n",
        "*2\r\n$65530\r\n<...><...>ab\r\n$32769\r\n<...>abcde\r\n*1\r\n$1\r\na\r\n",
        "ECHO <...><...>\r\n*<...><...>123456\r\n",
        &"*1\r\n$1\r\na\r\nb\n".repeat(40),
    ];
    let with_choices = |stream: &&str| [0, 3, 4, 6].map(|it| [&[it], stream.as_bytes()].concat());
    streams.iter().flat_map(with_choices).collect()
}
