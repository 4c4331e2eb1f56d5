//! `cjson`, `cmsgpack` and `struct`, in the server's own sandbox. The first byte picks one.

use std::cell::RefCell;

use super::Target;
use crate::harness::Harness;
use crate::support::wire::Reply;

pub const TARGET: Target = Target { name: "lua", run, seeds, mutate: None, quick_runs: 500 };

const SCRIPT: &str = include_str!("codecs.lua");

thread_local! {
    static SERVER: RefCell<Harness> = RefCell::new({
        let mut server = Harness::configured("--busy-reply-threshold 2000000000");
        let library = format!("#!lua name=codecs\n{SCRIPT}");
        assert_eq!(server.request(&["FUNCTION", "LOAD", &library]).text(), Some("codecs"));
        server
    });
}

fn run(input: &[u8]) {
    let Some((&choice, rest)) = input.split_first() else { return };
    let codec = ["json", "msgpack", "struct"][usize::from(choice % 3)];
    let request = [b"FCALL", codec.as_bytes(), b"0", rest];
    assert_eq!(SERVER.with_borrow_mut(|server| server.request(&request)), Reply::NullBulk);
}

fn seeds() -> Vec<Vec<u8>> {
    let seeds: [&[u8]; 9] = [
        b"\0{\"a\":[1,-2.5e3,true,false,null],\"b\":{\"\\u00e9\\ud83d\\ude00\\n\":\"\\/\"}}",
        b"\0 [[[[],{}]], 0x10, 1e400, -0, nan, 12345678901234567890]",
        b"\x01\x93\x01\xa3abc\x82\xa1k\xc3\x05\xc0",
        b"\x01\xcb\x3f\xf8\0\0\0\0\0\0\xca\x3f\xc0\0\0\xcf\xff\xff\xff\xff\xff\xff\xff\xff\xd1\x80\0",
        b"\x01\xdc\0\x02\xd9\x01a\xde\0\x01\xda\0\x01b\xdd\0\0\0\x01\xd3\x80\0\0\0\0\0\0\0",
        b"\x02>bBhHlLfd|0123456789012345678901234567890123456789",
        b"\x02<!4 i3 I7 x T c2|0123456789012345678901234567890123456789",
        b"\x02Bc0s|\x03abcdef\0",
        b"\x02!8 b d i16|0123456789012345678901234567890123456789",
    ];
    seeds.map(Vec::from).into()
}
