//! Which keyspace events are published, and how.

use super::syntax::Syntax;

bitflags::bitflags! {
    /// Classes of event, and the two kinds of channel, in the order of [`LETTERS`].
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Notify: u32 {
        const GENERIC = 1 << 0;
        const STRING = 1 << 1;
        const LIST = 1 << 2;
        const SET = 1 << 3;
        const HASH = 1 << 4;
        const SORTED_SET = 1 << 5;
        const EXPIRED = 1 << 6;
        const EVICTED = 1 << 7;
        const STREAM = 1 << 8;
        const MODULE = 1 << 9;
        const ARRAY = 1 << 10;
        const NEW = 1 << 11;
        const OVERWRITTEN = 1 << 12;
        const TYPE_CHANGED = 1 << 13;
        const BY_KEY = 1 << 14;
        const BY_EVENT = 1 << 15;
        const MISS = 1 << 16;
    }
}

/// The letter of each bit of [`Notify`].
const LETTERS: &[u8] = b"g$lshzxetdanocKEm";
/// What `A` stands for.
const USUAL: Notify = Notify::from_bits_retain(Notify::NEW.bits() - 1);

pub struct NotifyLetters;

impl Syntax<Notify> for NotifyLetters {
    fn parse(&self, text: &[u8], _: &Notify) -> Result<Notify, String> {
        let parse = |letter: &u8| match LETTERS.iter().position(|known| known == letter) {
            Some(bit) => Ok(Notify::from_bits_retain(1 << bit)),
            None if *letter == b'A' => Ok(USUAL),
            None if b"STIV".contains(letter) => {
                Err("not supported: Ruddle does not publish subkey events; leave out 'STIV'".into())
            }
            None => Err("Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.".into()),
        };
        text.iter().map(parse).collect()
    }

    fn print(&self, value: &Notify) -> Vec<u8> {
        let (alias, rest) =
            if value.contains(USUAL) { ("A", *value - USUAL) } else { ("", *value) };
        let letters = rest.iter().map(|flag| LETTERS[flag.bits().ilog2() as usize]);
        alias.bytes().chain(letters).collect()
    }

    fn describe(&self) -> String {
        "letters of `KEAg$lshzxetdanocm`".into()
    }
}
