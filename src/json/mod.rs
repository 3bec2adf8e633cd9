//! Reads JSON as `JSON.parse` does, in one pass, without building a tree.
//!
//! Derived serde types differ from `JSON.parse`: they refuse duplicate keys, lone surrogate escapes, `1e400` and a
//! field of an unexpected type. Here a text is refused only if it is not JSON, and the last duplicate key wins.
//! Declare the fields that you need with [`shape!`], then [`parse`]:
//!
//! ```text
//! shape! {
//!     struct Frame<'a> { kind = "type": Json<'a>, message: Option<Message<'a>> }
//!     struct Message<'a> { content: List<'a, Option<Block<'a>>> }
//!     struct Block<'a> { text: Json<'a> }
//! }
//! match parse::<Option<Frame>>(line) { Ok(Some(frame)) => …, Ok(None) => /* no object */, Err(NotJson) => … }
//! ```
//!
//! | Field type | Holds |
//! | --- | --- |
//! | [`Json`] | any value, or none, as borrowed text that is decoded on demand |
//! | `Option<S>` | the shape `S`, or `None` if the value is absent or no object |
//! | [`List`] | the elements, each of any field type, or nothing if the value is absent or no array |

pub mod documents;
#[cfg(test)]
pub mod tests;
mod value;

use std::fmt;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

pub use value::{Json, MAX_VALUES};

#[derive(Debug, PartialEq, Eq)]
pub struct NotJson;

/// Reads a whole JSON text into a field type.
#[inline]
pub fn parse<'a, T: Field<'a>>(text: &'a str) -> Result<T, NotJson> {
    let mut value = T::default();
    read_all(text, Seed::<T, false>(&mut value)).or_else(|_| read_all(text, Seed::<T, true>(&mut value)))?;
    Ok(value)
}

/// The fields of a frame that is known to be an object. Of any other text, every field is absent.
pub fn fields_of<'a, S: Shape<'a>>(text: &'a str) -> S {
    parse::<Option<S>>(text).ok().flatten().unwrap_or_default()
}

fn read_all<'a>(text: &'a str, seed: impl DeserializeSeed<'a, Value = ()>) -> Result<(), NotJson> {
    let mut deserializer = serde_json::Deserializer::from_str(text);
    seed.deserialize(&mut deserializer).and_then(|()| deserializer.end()).map_err(|_| NotJson)
}

/// What a value can be read into. The default stands for an absent value.
pub trait Field<'a>: Default {
    /// Replaces all of `self`. A shape is too large to be returned through each of serde's layers.
    ///
    /// The quick reading may give up on valid JSON that is unusual. The `CAREFUL` one, which first skips over each
    /// value and then looks at its text again, may not.
    fn read<D: Deserializer<'a>, const CAREFUL: bool>(&mut self, deserializer: D) -> Result<(), D::Error>;
}

/// An object's wanted fields. Implemented by [`shape!`].
pub trait Shape<'a>: Default {
    fn read_entry<M: MapAccess<'a>, const CAREFUL: bool>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error>;
}

/// Declares structs that are read from JSON objects. A field's key is its name, unless one is given with `= "key"`.
macro_rules! shape {
    ($($(#[$meta:meta])* $visibility:vis struct $name:ident<$a:lifetime> {
        $($(#[$field_meta:meta])* $field:ident $(= $key:literal)?: $type:ty),+ $(,)?
    })+) => {$(
        $(#[$meta])*
        #[derive(Default)]
        #[allow(clippy::struct_field_names, reason = "the format names them")]
        $visibility struct $name<$a> { $($(#[$field_meta])* $visibility $field: $type),+ }

        impl<$a> $crate::json::Shape<$a> for $name<$a> {
            #[inline]
            fn read_entry<M: serde::de::MapAccess<$a>, const CAREFUL: bool>(
                &mut self,
                key: &str,
                map: &mut M,
            ) -> Result<(), M::Error> {
                match key {
                    $($crate::json::shape!(@key $field $($key)?) => {
                        $crate::json::next_value::<_, M, CAREFUL>(map, &mut self.$field)
                    })+
                    _ => map.next_value::<serde::de::IgnoredAny>().map(drop),
                }
            }
        }
    )+};
    (@key $field:ident) => { stringify!($field) };
    (@key $field:ident $key:literal) => { $key };
}
pub(crate) use shape;

#[inline]
pub fn next_value<'a, T: Field<'a>, M: MapAccess<'a>, const CAREFUL: bool>(
    map: &mut M,
    field: &mut T,
) -> Result<(), M::Error> {
    map.next_value_seed(Seed::<T, CAREFUL>(field))
}

struct Seed<'place, T, const CAREFUL: bool>(&'place mut T);

impl<'a, T: Field<'a>, const CAREFUL: bool> DeserializeSeed<'a> for Seed<'_, T, CAREFUL> {
    type Value = ();

    #[inline]
    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<(), D::Error> {
        self.0.read::<D, CAREFUL>(deserializer)
    }
}

impl<'a> Field<'a> for Json<'a> {
    #[inline]
    fn read<D: Deserializer<'a>, const CAREFUL: bool>(&mut self, deserializer: D) -> Result<(), D::Error> {
        Self::deserialize(deserializer).map(|value| *self = value)
    }
}

/// The visitor methods for the two other types that the CLIs put where an object or an array may be.
macro_rules! absent_if_null_or_string {
    () => {
        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("the usual type")
        }

        fn visit_unit<E: Error>(self) -> Result<(), E> {
            Ok(())
        }

        fn visit_str<E: Error>(self, _: &str) -> Result<(), E> {
            Ok(())
        }
    };
}

impl<'a, S: Shape<'a>> Field<'a> for Option<S> {
    #[inline]
    fn read<D: Deserializer<'a>, const CAREFUL: bool>(&mut self, deserializer: D) -> Result<(), D::Error> {
        *self = None;
        if !CAREFUL {
            return deserializer.deserialize_any(ObjectVisitor::<S, false>(self));
        }
        let value = Json::deserialize(deserializer)?;
        let Some(object) = value.raw().filter(|_| value.is_object()) else { return Ok(()) };
        let visitor = ObjectVisitor::<S, true>(self);
        serde_json::Deserializer::from_str(object).deserialize_map(visitor).map_err(Error::custom)
    }
}

struct ObjectVisitor<'place, S, const CAREFUL: bool>(&'place mut Option<S>);

impl<'a, S: Shape<'a>, const CAREFUL: bool> Visitor<'a> for ObjectVisitor<'_, S, CAREFUL> {
    type Value = ();

    absent_if_null_or_string!();

    #[inline]
    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<(), M::Error> {
        let shape = self.0.insert(S::default());
        if CAREFUL {
            while let Some(key) = map.next_key::<Json>()? {
                shape.read_entry::<M, true>(&key.text().unwrap_or_default(), &mut map)?;
            }
        } else {
            while let Some(key) = map.next_key::<&str>()? {
                shape.read_entry::<M, false>(key, &mut map)?;
            }
        }
        Ok(())
    }
}

/// An element takes far more memory than its shortest text, so longer arrays are read one element at a time.
const MAX_HELD_ELEMENTS: usize = 1024;

/// The elements of an array.
#[derive(Default)]
pub struct List<'a, T>(Option<Elements<'a, T>>);

enum Elements<'a, T> {
    Held(Vec<T>),
    Unread(Json<'a>),
}

impl<'a, T: Field<'a>> List<'a, T> {
    pub fn is_array(&self) -> bool {
        self.0.is_some()
    }

    pub fn for_each(&self, mut visit: impl FnMut(&T)) {
        match &self.0 {
            None => {}
            Some(Elements::Held(elements)) => elements.iter().for_each(visit),
            Some(Elements::Unread(array)) => array.for_each_element(|element| visit(&element.read())),
        }
    }
}

impl<'a, T: Field<'a>> Field<'a> for List<'a, T> {
    #[inline]
    fn read<D: Deserializer<'a>, const CAREFUL: bool>(&mut self, deserializer: D) -> Result<(), D::Error> {
        self.0 = None;
        if !CAREFUL {
            return deserializer.deserialize_any(ArrayVisitor(self));
        }
        let value = Json::deserialize(deserializer)?;
        self.0 = value.is_array().then_some(Elements::Unread(value));
        Ok(())
    }
}

struct ArrayVisitor<'place, 'a, T>(&'place mut List<'a, T>);

impl<'a, T: Field<'a>> Visitor<'a> for ArrayVisitor<'_, 'a, T> {
    type Value = ();

    absent_if_null_or_string!();

    fn visit_seq<A: SeqAccess<'a>>(self, mut array: A) -> Result<(), A::Error> {
        let (mut elements, mut element) = (Vec::new(), T::default());
        while array.next_element_seed(Seed::<T, false>(&mut element))?.is_some() {
            if elements.len() == MAX_HELD_ELEMENTS {
                return Err(Error::custom("a long array"));
            }
            elements.push(std::mem::take(&mut element));
        }
        self.0.0 = Some(Elements::Held(elements));
        Ok(())
    }
}
