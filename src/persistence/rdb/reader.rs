//! Reading a file, key by key.

use std::collections::BTreeMap;
use std::io::BufRead;
use std::ops::Range;

use bytes::Bytes;

use super::decode::{Decoded, Decoder};
use super::error::{Cause, Error, Unsupported, ensure};
use super::format::{FIRST_VERSION_WITH_CHECKSUM, REDIS_VERSIONS, VALKEY_VERSION, opcode};
use super::libraries;
use super::source::Source;
use crate::collections::value::Limits;
use crate::collections::{list, string};
use crate::keyspace::{Object, Use};

/// What a file says about itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Head {
    /// Such as `REDIS0011` or `VALKEY080`.
    pub format: String,
    pub aux: Vec<(Vec<u8>, Vec<u8>)>,
    /// Whether it holds a key, a function library or a module's data.
    pub has_data: bool,
    /// The code of each function library, by name. [`read_head`] stops short of them.
    pub libraries: BTreeMap<Bytes, Bytes>,
    /// Whether its end has been read, and had a checksum to verify.
    pub is_verified: bool,
}

impl Head {
    /// The value of the first auxiliary field with this name.
    pub fn aux(&self, name: &str) -> Option<&[u8]> {
        self.aux.iter().find(|(key, _)| key == name.as_bytes()).map(|(_, value)| &value[..])
    }
}

#[derive(Debug)]
pub struct Record {
    pub db: usize,
    pub key: Vec<u8>,
    pub deadline: Option<i64>,
    pub used: Option<Use>,
    pub value: Object,
    /// The bytes that it takes in the file.
    pub size: u64,
}

/// What the opcodes before a key say about it.
#[derive(Clone, Copy)]
pub(super) struct Preamble {
    pub db: usize,
    pub deadline: Option<i64>,
    pub used: Option<Use>,
    /// The offset of the first of them.
    pub start: u64,
}

/// A record whose key, and perhaps value, lie in a buffer that many share.
pub(super) struct RawRecord {
    pub preamble: Preamble,
    pub key: Range<usize>,
    pub value: Decoded,
}

/// Reads only as far as the first key, so it verifies no checksum.
pub fn read_head(input: impl BufRead) -> Result<Head, Error> {
    let mut source = Source::new(input, string::MAX_LEN);
    let read = Outline::open(&mut source).and_then(|(mut outline, _)| {
        outline.advance(&mut source)?;
        Ok(outline.head)
    });
    read.map_err(|cause| Error { offset: source.offset(), key: None, cause })
}

/// Follows the opcodes that lie between values.
struct Outline {
    head: Head,
    db: usize,
    /// A database, and how many keys it is said to have.
    declared: Option<(usize, usize)>,
}

impl Outline {
    /// Reads the signature, and gives the version too.
    fn open(source: &mut Source<impl BufRead>) -> Result<(Self, u16), Cause> {
        let mut signature = vec![source.byte()?];
        let is_valkey = signature[0] == b'V';
        let name: &[u8] = if is_valkey { b"VALKEY" } else { b"REDIS" };
        let mut version = 0;
        for at in 0..9 {
            if at > 0 {
                signature.push(source.byte()?);
            }
            match (signature[at], name.get(at)) {
                (letter, Some(&expected)) if letter == expected => {}
                (digit @ b'0'..=b'9', None) => version = version * 10 + u16::from(digit - b'0'),
                _ => return Err(Cause::NotRdb),
            }
        }
        let known = if is_valkey { VALKEY_VERSION..=VALKEY_VERSION } else { REDIS_VERSIONS };
        if !known.contains(&version) {
            return Err(Cause::Version(version));
        }
        let format = String::from_utf8_lossy(&signature).into();
        Ok((Self { head: Head { format, ..Head::default() }, db: 0, declared: None }, version))
    }

    /// Goes on to the next byte that starts data, and returns it. Gives nothing at the end mark.
    #[inline(always)]
    fn advance(
        &mut self,
        source: &mut Source<impl BufRead>,
    ) -> Result<Option<(u8, Preamble)>, Cause> {
        let (mut deadline, mut used, mut start) = (None, None, source.offset());
        loop {
            match source.byte()? {
                opcode::DEADLINE_MS => deadline = Some(i64::from_le_bytes(source.array()?)),
                opcode::DEADLINE_SECONDS => {
                    deadline = Some(1000 * i64::from(i32::from_le_bytes(source.array()?)));
                }
                opcode::IDLE => used = Some(Use::IdleSeconds(source.length()?)),
                opcode::FREQ => used = Some(Use::Frequency(source.byte()?)),
                opcode::END => return Ok(None),
                code
                @ (opcode::SELECT_DB | opcode::AUX | opcode::RESIZE_DB | opcode::SLOT_INFO) => {
                    self.note(code, source)?;
                    start = source.offset();
                }
                code => {
                    self.head.has_data = true;
                    // Redis reads -1 as no deadline.
                    let deadline = deadline.filter(|&at| at != -1).map(|at| at.max(0));
                    return Ok(Some((code, Preamble { db: self.db, deadline, used, start })));
                }
            }
        }
    }

    /// Reads an opcode that belongs to no key.
    #[inline(never)]
    fn note(&mut self, code: u8, source: &mut Source<impl BufRead>) -> Result<(), Cause> {
        match code {
            opcode::SELECT_DB => self.db = usize::try_from(source.length()?).unwrap_or(usize::MAX),
            opcode::AUX => self.head.aux.push((source.owned_string()?, source.owned_string()?)),
            opcode::RESIZE_DB => {
                let [keys, _with_deadline] = [source.length()?, source.length()?];
                self.declared = usize::try_from(keys).ok().map(|keys| (self.db, keys));
            }
            _ => _ = [source.length()?, source.length()?, source.length()?],
        }
        Ok(())
    }
}

/// Yields every key, expired or not, except those of empty collections. It ends after the first
/// error, or once it has verified the checksum and consumed exactly the file's bytes.
pub struct Reader<R> {
    decoder: Decoder<R>,
    outline: Outline,
    has_ended: bool,
}

impl<R: BufRead> Reader<R> {
    pub fn new(input: R, limits: &Limits) -> Result<Self, Error> {
        let mut source = Source::new(input, string::MAX_LEN);
        match Outline::open(&mut source) {
            Ok((outline, version)) => Ok(Self {
                decoder: Decoder::new(source, version, limits),
                outline,
                has_ended: false,
            }),
            Err(cause) => Err(Error { offset: source.offset(), key: None, cause }),
        }
    }

    /// As much as has been read.
    pub fn head(&self) -> &Head {
        &self.outline.head
    }

    pub fn into_head(self) -> Head {
        self.outline.head
    }

    /// How many keys the file has last said that the present database has.
    #[inline]
    pub(super) fn declared_keys(&self) -> Option<usize> {
        self.outline.declared.filter(|&(db, _)| db == self.outline.db).map(|(_, keys)| keys)
    }

    /// How many bytes have been read.
    pub fn offset(&self) -> u64 {
        self.decoder.source.offset()
    }

    #[inline]
    pub(super) fn next_raw(&mut self, buffer: &mut Vec<u8>) -> Result<Option<RawRecord>, Error> {
        if self.has_ended {
            return Ok(None);
        }
        let mut key = None;
        self.read_record(buffer, &mut key).map_err(|cause| {
            self.has_ended = true;
            Error { offset: self.offset(), key: key.map(|key| buffer[key].into()), cause }
        })
    }

    /// `current` is the key while its value is being read.
    #[inline(always)]
    fn read_record(
        &mut self,
        buffer: &mut Vec<u8>,
        current: &mut Option<Range<usize>>,
    ) -> Result<Option<RawRecord>, Cause> {
        while let Some((mut kind, preamble)) = self.outline.advance(&mut self.decoder.source)? {
            let mut has_metadata = false;
            if kind >= opcode::KEY_META {
                if kind == opcode::FUNCTION {
                    self.read_library()?;
                    continue;
                }
                has_metadata = self.read_extension(kind)?;
                kind = self.decoder.source.byte()?;
            }
            let start = buffer.len();
            self.decoder.source.string(buffer)?;
            let key = start..buffer.len();
            // The keyspace keeps lengths in 32 bits, as lists do.
            if key.len() > list::MAX_ELEMENT {
                return Err(Cause::TooLong(key.len() as u64));
            }
            *current = Some(key.clone());
            if has_metadata {
                return Err(Unsupported::KeyMetadata.into());
            }
            if let Some(value) = self.decoder.value(kind, buffer)? {
                return Ok(Some(RawRecord { preamble, key, value }));
            }
            *current = None;
            buffer.truncate(start);
        }
        self.read_end()?;
        Ok(None)
    }

    #[cold]
    fn read_library(&mut self) -> Result<(), Cause> {
        let code = self.decoder.source.owned_string()?;
        let earlier = self.outline.head.libraries.insert(libraries::name_in(&code)?, code.into());
        ensure(earlier.is_none(), "a function library appears twice")
    }

    /// Refuses other data that has no key. Otherwise says whether the next key has metadata.
    #[cold]
    fn read_extension(&mut self, code: u8) -> Result<bool, Cause> {
        Err(Cause::Unsupported(match code {
            opcode::FUNCTION_PRERELEASE => Unsupported::PrereleaseFunction,
            opcode::MODULE_AUX => Unsupported::ModuleAux(self.decoder.module_type()?),
            _ if self.decoder.version == VALKEY_VERSION => Unsupported::SlotImport,
            _ => return self.decoder.key_metadata(),
        }))
    }

    #[cold]
    fn read_end(&mut self) -> Result<(), Cause> {
        self.has_ended = true;
        let source = &mut self.decoder.source;
        let computed = source.settle()?;
        if self.decoder.version >= FIRST_VERSION_WITH_CHECKSUM {
            let stored = u64::from_le_bytes(source.array()?);
            source.settle()?;
            if stored != 0 && stored != computed {
                return Err(Cause::Checksum { stored, computed });
            }
            self.outline.head.is_verified = stored != 0;
        }
        Ok(())
    }
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<Record, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut buffer = Vec::new();
        let raw = self.next_raw(&mut buffer).transpose()?;
        Some(raw.map(|RawRecord { preamble, key, value }| {
            let Preamble { db, deadline, used, start } = preamble;
            let (key, value) = (buffer[key].into(), value.into_object(&buffer));
            Record { db, key, deadline, used, value, size: self.offset() - start }
        }))
    }
}
