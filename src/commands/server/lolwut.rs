//! `LOLWUT`.

use rand::RngExt;

use super::REDIS_VERSION;
use crate::commands::prelude::*;

const ROWS: usize = 4;
const SHEEP_IN_A_ROW: usize = 8;

pub const COMMANDS: &[Command] = &[Command::read("lolwut", AtLeast(1), lolwut)
    .flags(&[Flags::FAST])
    .docs("5.0.0", "[VERSION=version:int]", "Draw a flock, and tell the server's version.")];

/// Ruddle is the red ochre that sheep are marked with.
fn lolwut(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    if args.len() > 2 && &*args.keyword(1) == b"VERSION" {
        args.int(2)?;
    }
    let mut text = String::new();
    for _ in 0..ROWS {
        for _ in 0..SHEEP_IN_A_ROW {
            text +=
                ["o(@@@) ", "(@@@)o ", "o(@#@) ", "(@#@)o ", "       "][cx.rng.random_range(0..5)];
        }
        text.push('\n');
    }
    let own = env!("CARGO_PKG_VERSION");
    text += &format!(
        "\nA flock, partly ruddled. Ruddle {own}, answering as Redis ver. {REDIS_VERSION}\n"
    );
    cx.reply.verbatim(text.as_bytes());
    Ok(())
}
