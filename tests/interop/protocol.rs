//! Raw input: inline commands, odd framing and protocol errors.

use crate::pair::{Pair, Protocol, assert_no_disagreements};
use crate::support::wire::{Reply, quote};
use crate::transcript::{QUIT, disagreement};

const INLINE: &[&[u8]] = &[
    b"PING\r\n",
    b"ping\n",
    b"\r\n\r\n\nPING\r\n\r\n",
    b"   \t \r\nPING\r\n",
    b"  ECHO \t spaced   \r\n",
    b"ECHO a\rb\r\n",
    b"ECHO a\r\r\n",
    b"ECHO \x0ba\x0c\r\n",
    b"ECHO \xff\xfe\r\n",
    b"ECHO \"\"\r\nECHO ''\r\n",
    b"\"\"\r\n",
    b"\"ECHO\" \"two words\"\r\n",
    b"ECHO \"\\n\\r\\t\\b\\a\\\\\\\"\\q\"\r\n",
    b"ECHO \"\\x00\\x41\\xfF\\x4\\xzz\"\r\n",
    b"ECHO 'it\\'s \\n \"raw\"'\r\n",
    b"ECHO back\\slash\r\n",
    b"ECHO mid\"dle part\"\r\nECHO mid'dle'\r\n",
    b"SET k v\r\n*2\r\n$3\r\nGET\r\n$1\r\nk\r\nDEL k\n",
    b"$4\r\nPING\r\n",
    b"+PING\r\n:1\r\n",
    b" *1\r\n",
    b"# no comment\r\n",
    b"ECHO \"open\r\n",
    b"ECHO 'open\r\n",
    b"ECHO \"closed\"early\r\n",
    b"ECHO 'closed'early\r\n",
    b"ECHO \"escaped\\\"\r\n",
    b"PING\r\nECHO \"open\r\nPING\r\n",
    // A web page can make a browser send these to a loopback port.
    b"POST / HTTP/1.1\r\nSET posted 1\r\n",
    b"Host: localhost\r\nSET posted 1\r\n",
    b"EXISTS posted\r\n",
];

const FRAMED: &[&[u8]] = &[
    b"*0\r\n*-1\r\n*-7\r\n*1\r\n$4\r\nPING\r\n",
    b"*1\r\n$4\r\nPING\r\n\r\n*1\r\n$4\r\nPING\r\n",
    b"*1\r\n$0\r\n\r\n",
    b"*2\r\n$4\r\nECHO\r\n$0\r\n\r\n",
    b"*2\r\n$4\r\nECHO\r\n$5\r\n\r\n\0\r\n\r\n",
    b"*2\r\n$6\r\nno\r\npe\r\n$4\r\na\nb\r\r\n",
    b"*\r\n",
    b"*x\r\n",
    b"*1x\r\n",
    b"*+1\r\n",
    b"*01\r\n",
    b"*-0\r\n",
    b"* 1\r\n",
    b"*2147483648\r\n",
    b"*99999999999999999999\r\n",
    b"*1\r\nPING\r\n",
    b"*1\r\n+PING\r\n",
    b"*1\r\n:1\r\n",
    b"*1\r\n*1\r\n",
    b"*1\r\n\r\n",
    b"*2\r\n$4\r\nPING\r\n",
    b"*1\r\n$\r\n",
    b"*1\r\n$x\r\n",
    b"*1\r\n$-1\r\n",
    b"*1\r\n$+4\r\nPING\r\n",
    b"*1\r\n$04\r\nPING\r\n",
    b"*1\r\n$536870913\r\n",
    b"*1\r\n$99999999999999999999\r\n",
    b"*3\r\n$3\r\nSET\r\n$6\r\nbefore\r\n$1\r\n1\r\n*x\r\nSET after 1\r\n",
    b"MGET before after\r\n",
];

/// Lines that never end.
const ENDLESS_STARTS: [&[u8]; 2] = [b"ECHO ", b"*"];
const LONGEST_LINE: usize = 64 * 1024;

/// Before AUTH, requests must be small.
const UNAUTHENTICATED: &[&[u8]] = &[
    b"*11\r\n",
    b"*1\r\n$16385\r\n",
    b"*2\r\n$4\r\nAUTH\r\n$6\r\nsecret\r\n*11\r\n$6\r\nEXISTS\r\n\
      $1\r\na\r\n$1\r\nb\r\n$1\r\nc\r\n$1\r\nd\r\n$1\r\ne\r\n\
      $1\r\nf\r\n$1\r\ng\r\n$1\r\nh\r\n$1\r\ni\r\n$1\r\nj\r\n",
];

fn compare(arguments: &[&str], inputs: &[&[u8]]) {
    let servers = Pair::start(arguments);
    let mut bystanders = servers.connect(Protocol::Resp2);
    let found: Vec<_> = inputs
        .iter()
        .filter_map(|input| disagreement(&servers, &quote(input), &[input, QUIT].concat()))
        .collect();
    assert_no_disagreements(&found);
    let replies = bystanders.call(&["QUIT"]);
    assert_eq!(replies.ruddle, Reply::ok(), "an error closes only its own connection");
}

#[test]
fn inline_commands() {
    compare(&[], INLINE);
}

#[test]
fn framed_commands() {
    compare(&[], FRAMED);
}

#[test]
fn limits_before_authentication() {
    compare(&["--requirepass", "secret"], UNAUTHENTICATED);
}

#[test]
fn long_lines() {
    let servers = Pair::start(&[]);
    let endless = ENDLESS_STARTS.map(|start| [start, &[b'1'; LONGEST_LINE + 100]].concat());
    let long = [b"ECHO ", &[b'1'; LONGEST_LINE - 100][..], b"\r\n", QUIT].concat();
    let inputs = endless.iter().chain([&long]);
    let found: Vec<_> =
        inputs.filter_map(|input| disagreement(&servers, &quote(input), input)).collect();
    assert_no_disagreements(&found);
}
