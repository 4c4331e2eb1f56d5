//! What the keyspace needs from every type of value.

use super::table::Key;

/// Called between the parts of a large value that is being dropped.
pub type Step<'a> = &'a dyn Fn();

/// A value that can be edited. Its clone shares any pages.
///
/// While it is small it is one run of bytes, which the keyspace stores inside the key's entry.
/// A type may have several layouts of run, numbered from zero.
pub trait Collection: Clone + Send + 'static {
    type View<'a>: View<Owned = Self>;

    /// How many layouts of run the type has.
    const LAYOUTS: u8;

    fn view(&self) -> Self::View<'_>;

    /// Reads what [`Self::run`] gave.
    fn view_run(layout: u8, run: &[u8]) -> Self::View<'_>;

    /// Takes over what [`Self::run`] gave. An empty run of layout zero is the empty value.
    fn from_run(layout: u8, run: Vec<u8>) -> Self;

    /// The layout and the bytes, if the value is one run.
    fn run(&self) -> Option<(u8, &[u8])>;

    /// The run's buffer, if the value is one run.
    fn run_buffer(&mut self) -> Option<&mut Vec<u8>>;

    /// Whether the key goes away, as that of a list does with its last element.
    fn is_void(&self) -> bool;

    /// False only if none of its members has a deadline.
    #[inline(always)]
    fn may_have_deadlines(&self) -> bool {
        false
    }

    /// Drops it, in steps if it is large.
    fn dismantle(self, step: Step<'_>);

    fn empty() -> Self {
        Self::from_run(0, Vec::new())
    }
}

/// A borrowed value, wherever it lies.
pub trait View: Copy {
    type Owned;

    fn to_owned(self) -> Self::Owned;

    /// The representation, in the words of `OBJECT ENCODING`.
    fn encoding(self) -> &'static str;

    /// An estimate, in bounded time, of the memory that the value holds outside an entry.
    fn heap_size(self) -> usize;

    /// About how many allocations dropping the value frees.
    fn allocations(self) -> usize;

    /// Takes step 0, 1, 2... of loading what a command is about to use, which is `member` if it
    /// names one. A step may read only what earlier steps have asked for, so that the misses of a
    /// whole batch overlap. Returns whether there is a further step.
    fn prefetch(self, member: Option<Key<'_>>, step: u32) -> bool;
}

/// How far a collection grows in its small form.
#[derive(Clone, Copy, Debug)]
pub struct SmallLimit {
    pub entries: usize,
    /// The longest member, field or value.
    pub item_len: usize,
}

/// The configured sizes at which collections take their large forms.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub hash: SmallLimit,
    pub set: SmallLimit,
    pub intset_entries: usize,
    pub sorted_set: SmallLimit,
    /// A count of elements or, from -1 to -5, a size of 4 to 64 KiB.
    pub list: i32,
}
