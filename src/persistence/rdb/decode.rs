//! Reading one value, in any of its encodings.

use std::io::BufRead;
use std::ops::Range;

use bytes::Bytes;

use super::build::{Builder, Shape};
use super::error::{Cause, Unsupported};
use super::format::{VALKEY_VERSION, kind, node};
use super::source::{Source, Text};
use super::{compact, stream, timed_hash};
use crate::collections::set::{Member, Set};
use crate::collections::string::{Str, StrView};
use crate::collections::value::{Limits, View};
use crate::keyspace::{Object, RestoredValue};
use crate::resp::LARGE;

pub enum Decoded {
    Int(i32),
    /// A string in the buffer that the caller gave.
    Text(Range<usize>),
    Object(Object),
}

impl Decoded {
    #[inline(always)]
    pub fn within(self, buffer: &[u8]) -> RestoredValue<'_> {
        match self {
            Self::Int(number) => RestoredValue::Borrowed(StrView::Int(number.into())),
            Self::Text(range) => RestoredValue::Borrowed(StrView::of(&buffer[range])),
            Self::Object(object) => RestoredValue::Owned(object),
        }
    }

    pub fn into_object(self, buffer: &[u8]) -> Object {
        match self.within(buffer) {
            RestoredValue::Borrowed(text) => Object::Str(text.to_owned()),
            RestoredValue::Owned(object) => object,
        }
    }
}

pub struct Decoder<R> {
    pub source: Source<R>,
    pub version: u16,
    builder: Builder,
    /// For a string that cannot be read where it lies.
    spare: Vec<u8>,
}

impl<R: BufRead> Decoder<R> {
    pub fn new(source: Source<R>, version: u16, limits: &Limits) -> Self {
        Self { source, version, builder: Builder::new(*limits), spare: Vec::new() }
    }

    /// Gives nothing for an empty collection. A string that is not large is appended to `buffer`.
    #[inline(always)]
    pub fn value(&mut self, kind: u8, buffer: &mut Vec<u8>) -> Result<Option<Decoded>, Cause> {
        if kind != kind::STRING {
            return Ok(self.collection(kind)?.map(Decoded::Object));
        }
        Ok(Some(match self.source.text_header()? {
            Text::Int(number) => Decoded::Int(number),
            header @ (Text::Plain { len: LARGE.. } | Text::Compressed { len: LARGE.., .. }) => {
                Decoded::Object(self.large_string(header)?)
            }
            header => {
                let start = buffer.len();
                self.source.text(header, buffer)?;
                Decoded::Text(start..buffer.len())
            }
        }))
    }

    #[inline(never)]
    fn large_string(&mut self, header: Text) -> Result<Object, Cause> {
        let mut bytes = Vec::new();
        self.source.text(header, &mut bytes)?;
        Ok(Object::Str(Str::Shared(Box::new(Bytes::from(bytes.into_boxed_slice())))))
    }

    #[inline(never)]
    fn collection(&mut self, kind: u8) -> Result<Option<Object>, Cause> {
        use Shape::{Hash, List, SortedSet};
        match kind {
            kind::LIST => self.counted(List, Self::element),
            kind::LIST_ZIPLIST => self.single(List, Self::ziplist),
            kind::LIST_ZIPLISTS => self.counted(List, Self::ziplist),
            kind::LIST_NODES => self.counted(List, |this| match this.source.length()? {
                node::ELEMENT => this.element(),
                node::LISTPACK => this.listpack(),
                _ => Err(Cause::Damaged("a list's node has an unknown form")),
            }),
            kind::SET => self.counted(Shape::Set, Self::element),
            kind::SET_INTSET => self.intset(),
            kind::SET_LISTPACK => self.single(Shape::Set, Self::listpack),
            kind::HASH => self.counted(Hash, |this| this.element().and_then(|()| this.element())),
            kind::HASH_ZIPMAP => self.single(Hash, Self::zipmap),
            kind::HASH_ZIPLIST => self.single(Hash, Self::ziplist),
            kind::HASH_LISTPACK => self.single(Hash, Self::listpack),
            kind::HASH_TTLS_FIRST..=kind::HASH_TTLS_LISTPACK
                if self.version != VALKEY_VERSION || kind == kind::HASH_TTLS_FIRST =>
            {
                timed_hash::read(&mut self.source, kind, self.version, self.builder.limits().hash)
            }
            kind::ZSET => self.counted(SortedSet, |this| {
                this.element()?;
                this.builder.add_score(f64::from_le_bytes(this.source.array()?))
            }),
            kind::ZSET_TEXT_SCORES => {
                self.counted(SortedSet, |this| this.element().and_then(|()| this.text_score()))
            }
            kind::ZSET_ZIPLIST => self.single(SortedSet, Self::ziplist),
            kind::ZSET_LISTPACK => self.single(SortedSet, Self::listpack),
            kind::STREAM_1 | kind::STREAM_2 | kind::STREAM_3 => self.stream(kind),
            kind::STREAM_4 | kind::STREAM_5 if self.version != VALKEY_VERSION => self.stream(kind),
            _ => Err(self.unsupported(kind)?.into()),
        }
    }

    fn unsupported(&mut self, kind: u8) -> Result<Unsupported, Cause> {
        Ok(match kind {
            kind::MODULE_PRERELEASE | kind::MODULE => match self.module_type()? {
                name if &*name == "vectorset" => Unsupported::VectorSet,
                name => Unsupported::ModuleValue(name),
            },
            _ if self.version == VALKEY_VERSION => return Err(Cause::UnknownKind(kind)),
            kind::ARRAY => Unsupported::Array,
            _ => return Err(Cause::UnknownKind(kind)),
        })
    }

    /// Nine letters of six bits each, above ten bits of version.
    pub fn module_type(&mut self) -> Result<Box<str>, Cause> {
        const LETTERS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
        let id = self.source.length()?;
        Ok((0..9).map(|at| char::from(LETTERS[(id >> (58 - 6 * at)) as usize % 64])).collect())
    }

    /// Reads past what modules attached to the next value, and says whether there was any.
    pub fn key_metadata(&mut self) -> Result<bool, Cause> {
        let classes = self.source.length()?;
        for _ in 0..classes {
            self.source.array::<4>()?;
            // Tagged items: two kinds of integer, two of float, and strings.
            loop {
                match self.source.length()? {
                    0 => break,
                    1 | 2 => _ = self.source.length()?,
                    3 => _ = self.source.array::<4>()?,
                    4 => _ = self.source.array::<8>()?,
                    5 => _ = self.source.borrowed_string(&mut self.spare)?,
                    _ => return Err(Cause::Damaged("a key's metadata has an unknown form")),
                }
            }
        }
        Ok(classes > 0)
    }

    /// A collection that is a count and that many parts.
    fn counted(
        &mut self,
        shape: Shape,
        part: impl Fn(&mut Self) -> Result<(), Cause>,
    ) -> Result<Option<Object>, Cause> {
        let count = self.source.length()?;
        self.builder.start(shape, count as usize);
        (0..count).try_for_each(|_| part(self))?;
        self.builder.finish()
    }

    fn single(
        &mut self,
        shape: Shape,
        read: impl FnOnce(&mut Self) -> Result<(), Cause>,
    ) -> Result<Option<Object>, Cause> {
        self.builder.start(shape, 0);
        read(self)?;
        self.builder.finish()
    }

    #[inline(always)]
    fn element(&mut self) -> Result<(), Cause> {
        self.builder.add_element(self.source.borrowed_string(&mut self.spare)?)
    }

    fn text_score(&mut self) -> Result<(), Cause> {
        match self.source.byte()? {
            253 => self.builder.add_score(f64::NAN),
            254 => self.builder.add_score(f64::INFINITY),
            255 => self.builder.add_score(f64::NEG_INFINITY),
            len => {
                self.spare.clear();
                self.source.append(len.into(), &mut self.spare)?;
                self.builder.add(Member::Text(&self.spare))
            }
        }
    }

    fn listpack(&mut self) -> Result<(), Cause> {
        self.builder.add_listpack(self.source.borrowed_string(&mut self.spare)?)
    }

    fn ziplist(&mut self) -> Result<(), Cause> {
        let bytes = self.source.borrowed_string(&mut self.spare)?;
        compact::read_ziplist(bytes, |item| self.builder.add(item))
    }

    fn zipmap(&mut self) -> Result<(), Cause> {
        let bytes = self.source.borrowed_string(&mut self.spare)?;
        compact::read_zipmap(bytes, |item| self.builder.add(item))
    }

    fn stream(&mut self, kind: u8) -> Result<Option<Object>, Cause> {
        Ok(Some(Object::Stream(stream::read(&mut self.source, kind)?)))
    }

    fn intset(&mut self) -> Result<Option<Object>, Cause> {
        let members = compact::read_intset(self.source.borrowed_string(&mut self.spare)?)?;
        let set = || Object::Set(Set::from_distinct(&members, self.builder.limits()));
        Ok((!members.is_empty()).then(set))
    }
}
