//! `DEBUG PROTOCOL`: a reply of each type, with the values that client libraries' tests expect.

use crate::commands::prelude::*;

const BIG_NUMBER: &[u8] = b"1234567999999999999999999999999999999";

fn boolean(value: bool, reply: &mut Output) {
    if reply.is_resp3() {
        reply.copy(if value { b"#t\r\n" } else { b"#f\r\n" })
    } else {
        reply.flag(value)
    }
}

pub fn sample(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let reply = &mut *cx.reply;
    match &*args.keyword(2) {
        b"STRING" => reply.bulk(b"Hello World"),
        b"INTEGER" => reply.int(12345),
        b"DOUBLE" => reply.double_text(b"3.141"),
        b"BIGNUM" if reply.is_resp3() => reply.copy(&[b"(", BIG_NUMBER, b"\r\n"].concat()),
        b"BIGNUM" => reply.bulk(BIG_NUMBER),
        b"NULL" => reply.null(),
        kind @ (b"ARRAY" | b"SET") => {
            if kind == b"SET" {
                reply.set(3)
            } else {
                reply.array(3)
            }
            (0..3).for_each(|number| reply.int(number));
        }
        b"MAP" => {
            reply.map(3);
            for number in 0..3 {
                reply.int(number);
                boolean(number == 1, reply);
            }
        }
        b"ATTRIB" => {
            if reply.is_resp3() {
                reply.copy(b"|1\r\n$14\r\nkey-popularity\r\n*2\r\n$7\r\nkey:123\r\n:90\r\n");
            }
            reply.bulk(b"Some real reply following the attribute");
        }
        b"PUSH" if !reply.is_resp3() => return Err(CmdError::NeedsResp3),
        b"PUSH" => {
            reply.bulk(b"Some real reply following the push reply");
            cx.engine.push(cx.slot, |out| out.copy(b">2\r\n$16\r\nserver-cpu-usage\r\n:42\r\n"));
        }
        b"VERBATIM" => reply.verbatim(b"This is a verbatim\nstring"),
        kind @ (b"TRUE" | b"FALSE") => boolean(kind == b"TRUE", reply),
        _ => return Err(CmdError::UnknownProtocolType),
    }
    Ok(())
}
