//! The runs before the first star and after the last, whose place in the text is known.

use smallvec::SmallVec;

use super::syntax::{Atom, ByteSet, Run};

#[derive(Clone, Debug)]
pub enum Anchored {
    Literal(SmallVec<[u8; 64]>),
    /// `?` is `None`, and so is a class, which is listed with its offset.
    Wild {
        bytes: Vec<Option<u8>>,
        classes: Vec<(usize, ByteSet)>,
    },
}

impl Anchored {
    pub fn new(run: Run<'_>) -> Self {
        if run.only_bytes {
            return Self::Literal(run.atoms.bytes().collect());
        }
        let mut bytes = Vec::with_capacity(run.len);
        let mut classes = Vec::new();
        for (offset, atom) in run.atoms.enumerate() {
            bytes.push(match atom {
                Atom::Byte(byte) => Some(byte),
                Atom::Any => None,
                Atom::Class { members, negated } => {
                    classes.push((offset, if negated { members.complement() } else { members }));
                    None
                }
            });
        }
        Self::Wild { bytes, classes }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Literal(bytes) => bytes.len(),
            Self::Wild { bytes, .. } => bytes.len(),
        }
    }

    /// Tests a text of exactly this run's length.
    #[inline]
    pub fn matches(&self, text: &[u8]) -> bool {
        match self {
            // Most patterns have one empty end, which is not worth a call to `memcmp`.
            Self::Literal(bytes) => text.is_empty() || bytes.as_slice() == text,
            Self::Wild { bytes, classes } => {
                bytes.iter().zip(text).all(|(wanted, &byte)| wanted.is_none_or(|w| w == byte))
                    && classes.iter().all(|(offset, class)| class.contains(text[*offset]))
            }
        }
    }
}
