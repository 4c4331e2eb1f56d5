//! The types of value, and how each lies in a key's entry or beside it.

use crate::collections::hash::Hash;
use crate::collections::list::List;
use crate::collections::set::Set;
use crate::collections::sorted_set::SortedSet;
use crate::collections::stream::Stream;
use crate::collections::string::Str;
use crate::collections::table::{Key, MAX_INLINE_VALUE, Value};
use crate::collections::value::{Collection, Step, View};

/// A type that a key can hold.
pub trait Type: Collection {
    /// The table's number for the type's first layout of run.
    const FIRST_FORM: u8;
    /// As `TYPE` gives it.
    const NAME: &'static str;

    fn of(object: &Object) -> Option<&Self>;
    fn of_mut(object: &mut Object) -> Option<&mut Self>;
    fn into_object(self) -> Object;

    /// The stored value, if it has this type.
    #[inline(always)]
    fn view_stored<'a>(stored: Value<'a, &'a Object>) -> Option<Self::View<'a>> {
        match stored {
            Value::Inline(form, run) => {
                let layout = form.wrapping_sub(Self::FIRST_FORM);
                (layout < Self::LAYOUTS).then(|| Self::view_run(layout, run))
            }
            Value::Beside(object) => Self::of(object).map(Self::view),
        }
    }

    /// A run as the table stores it, if it is short enough to lie in an entry.
    #[inline(always)]
    fn inline((layout, run): (u8, &[u8])) -> Option<Value<'_, Object>> {
        (run.len() <= MAX_INLINE_VALUE).then(|| Value::Inline(Self::FIRST_FORM + layout, run))
    }
}

/// Takes rows of `type = "name in TYPE", first form;`.
macro_rules! types {
    ($($type:ident = $name:literal, $first_form:expr;)+) => {
        /// A value that the keyspace owns, or is about to.
        #[derive(Clone, Debug)]
        pub enum Object {
            $($type($type),)+
        }

        /// A borrowed value of any type.
        #[derive(Clone, Copy, Debug)]
        pub enum AnyView<'a> {
            $($type(<$type as Collection>::View<'a>),)+
        }

        $(impl Type for $type {
            const FIRST_FORM: u8 = $first_form;
            const NAME: &'static str = $name;

            #[inline(always)]
            fn of(object: &Object) -> Option<&Self> {
                if let Object::$type(value) = object { Some(value) } else { None }
            }

            #[inline(always)]
            fn of_mut(object: &mut Object) -> Option<&mut Self> {
                if let Object::$type(value) = object { Some(value) } else { None }
            }

            #[inline(always)]
            fn into_object(self) -> Object {
                Object::$type(self)
            }
        })+

        impl Object {
            #[inline]
            pub fn view(&self) -> AnyView<'_> {
                match self {
                    $(Self::$type(value) => AnyView::$type(value.view()),)+
                }
            }

            pub(super) fn dismantle(self, step: Step<'_>) {
                match self {
                    $(Self::$type(value) => value.dismantle(step),)+
                }
            }

            pub(super) fn run_buffer(&mut self) -> Option<&mut Vec<u8>> {
                match self {
                    $(Self::$type(value) => value.run_buffer(),)+
                }
            }

            /// The length of the value's run, if it is one: that is what a clone copies.
            pub(super) fn run_len(&self) -> Option<usize> {
                match self {
                    $(Self::$type(value) => value.run().map(|(_, run)| run.len()),)+
                }
            }
        }

        impl<'a> AnyView<'a> {
            #[inline]
            pub(super) fn of_stored(stored: Value<'a, &'a Object>) -> Self {
                $(if let Some(view) = $type::view_stored(stored) {
                    return Self::$type(view);
                })+
                unreachable!("every form belongs to a type")
            }

            pub fn type_name(self) -> &'static str {
                match self {
                    $(Self::$type(_) => $name,)+
                }
            }
        }

        impl View for AnyView<'_> {
            type Owned = Object;

            fn to_owned(self) -> Object {
                match self {
                    $(Self::$type(view) => Object::$type(View::to_owned(view)),)+
                }
            }

            fn encoding(self) -> &'static str {
                match self {
                    $(Self::$type(view) => view.encoding(),)+
                }
            }

            fn heap_size(self) -> usize {
                match self {
                    $(Self::$type(view) => view.heap_size(),)+
                }
            }

            fn allocations(self) -> usize {
                match self {
                    $(Self::$type(view) => view.allocations(),)+
                }
            }

            #[inline]
            fn prefetch(self, member: Option<Key<'_>>, step: u32) -> bool {
                match self {
                    $(Self::$type(view) => view.prefetch(member, step),)+
                }
            }
        }
    };
}

types! {
    Str = "string", 0;
    Hash = "hash", Str::FIRST_FORM + Str::LAYOUTS;
    List = "list", Hash::FIRST_FORM + Hash::LAYOUTS;
    Set = "set", List::FIRST_FORM + List::LAYOUTS;
    SortedSet = "zset", Set::FIRST_FORM + Set::LAYOUTS;
    Stream = "stream", SortedSet::FIRST_FORM + SortedSet::LAYOUTS;
}
