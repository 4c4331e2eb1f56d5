//! The libraries that Redis adds to Lua: `cjson`, `cmsgpack` and `struct`.
//!
//! They work on Lua's stack, through [`call`]. That costs a fraction of mlua's handles, and lets
//! errors be the plain strings that scripts expect from `pcall`.

mod call;
mod json;
mod msgpack;
mod structs;
#[cfg(test)]
mod tests;

use mlua::{Lua, Table};

use self::call::Failure;

/// The deepest nesting that is followed, which bounds the use of the native stack.
const MAX_DEPTH: usize = 1000;
/// The longest string that is built. Tables that share their parts can stand for far more.
const MAX_OUTPUT: usize = 512 << 20;
/// Most outputs then take a single allocation.
const USUAL_OUTPUT: usize = 256;

/// The settings of each `cjson` that [`all`] has made.
#[derive(Default)]
struct JsonSettings(Vec<Table>);

/// Each library with the name of its global.
pub fn all(lua: &Lua) -> mlua::Result<Vec<(&'static str, Table)>> {
    let (cjson, settings) = call::open(lua, &json::LIBRARY)?;
    let mut known = lua.remove_app_data::<JsonSettings>().unwrap_or_default();
    known.0.push(settings);
    lua.set_app_data(known);
    Ok(vec![
        ("cjson", cjson),
        ("cmsgpack", call::open(lua, &msgpack::LIBRARY)?.0),
        ("struct", call::open(lua, &structs::LIBRARY)?.0),
    ])
}

/// Comes before each script, so that one script's `cjson` settings cannot alter another's data.
pub fn reset_settings(lua: &Lua) -> mlua::Result<()> {
    lua.app_data_ref::<JsonSettings>()
        .map_or(Ok(()), |known| known.0.iter().try_for_each(Table::clear))
}

/// Refuses to let `out` grow past the limit by `more` bytes.
#[inline]
fn check_room(out: &[u8], more: usize) -> Result<(), Failure> {
    if out.len().saturating_add(more) > MAX_OUTPUT {
        return Err(Failure::plain("resulting string too large"));
    }
    Ok(())
}
