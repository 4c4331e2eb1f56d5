use ruddle::collections::string::PAGE;
use ruddle::resp::LARGE;

use super::dice::Dice;
use super::keys::Kind;
use super::{Family, text};

pub const FAMILY: Family = Family {
    name: "bitmap",
    kinds: &[Kind::Bitmap],
    templates: &[
        (30, "SETBIT <bitmap> <bit-offset> <bit>"),
        (15, "GETBIT <bitmap> <bit-offset>"),
        (15, "BITCOUNT <bitmap> [(<start> <end> | <index> <index>) [BYTE]]"),
        (10, "BITCOUNT <bitmap> <bit-index> <bit-index> BIT"),
        (20, "BITPOS <bitmap> <bit> [<start> [<end> [BYTE]] | <index> <index>]"),
        (10, "BITPOS <bitmap> <bit> <bit-index> <bit-index> BIT"),
        (25, "BITOP (AND | OR | XOR | DIFF | DIFF1 | ANDOR | ONE) <to-bitmap> <bitmap>..."),
        (4, "BITOP NOT <to-bitmap> <bitmap>"),
        (
            40,
            "BITFIELD <bitmap> ([OVERFLOW (WRAP | SAT | FAIL)] (GET <field-type> <field-offset> \
             | (SET | INCRBY) <field-type> <field-offset> <integer>))...",
        ),
        (10, "BITFIELD_RO <bitmap> (GET <field-type> <field-offset>)..."),
        (1, "BITFIELD_RO <bitmap> [SET <field-type> <field-offset> <integer> | OVERFLOW SAT]"),
        // Bitmaps are strings, whatever their representation.
        (3, "SETBIT <counter> <bit-offset> <bit>"),
        (3, "BITCOUNT <counter>"),
        (4, "GETRANGE <bitmap> <start> <end>"),
        (4, "SETRANGE <bitmap> <offset> <value>"),
        (2, "APPEND <bitmap> <value>"),
    ],
    scenarios: &[],
};

/// Noise, or a run of equal bits with a few exceptions, which makes BITPOS search far.
pub fn content(dice: &mut Dice) -> Vec<u8> {
    let length = match dice.range(0..100) {
        0..60 => dice.range(0..50),
        60..90 => dice.range(50..1100),
        90..98 => near_page_edge(dice, 1),
        _ => dice.range(200_000..600_000),
    };
    if length == 0 || dice.percent(50) {
        return dice.bytes(length);
    }
    let mut bytes = vec![dice.pick(&[0, 0xff]); length];
    for _ in 0..dice.range(0..3) {
        bytes[dice.range(0..length)] ^= 1 << dice.range(0..8);
    }
    bytes
}

/// A position near the edge of a page or a change of form, in bytes or, with a scale of 8, in bits.
pub fn near_page_edge(dice: &mut Dice, scale: usize) -> usize {
    let edge =
        dice.pick(&[PAGE, PAGE, 2 * PAGE, LARGE, 4 * PAGE, 4 * PAGE, 5 * PAGE, 23 * PAGE]) * scale;
    dice.range(edge - 8 * scale..edge + 4 * scale)
}

pub fn field_type(dice: &mut Dice) -> Vec<u8> {
    match dice.range(0..100) {
        0..2 => dice.word("u64,i65,i0,u0,u,8,x8,I8,U8,i08,i-1,"),
        2..30 => dice.word("u1,i1,u8,i8,u32,i32,u63,i63,i64"),
        _ => text(format_args!("{}{}", dice.pick(&['i', 'u']), dice.range(1..64))),
    }
}
