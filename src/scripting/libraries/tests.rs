use mlua::Lua;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::{all, reset_settings};

/// Seeded values, and what the tests do with them.
const HELPERS: &str = r#"
    math.randomseed(7)
    local random = math.random
    function text()
        local bytes = {}
        for at = 1, random(0, 40) do bytes[at] = random(0, 255) end
        return string.char(unpack(bytes))
    end
    function value(depth)
        local kind, made = random(depth > 0 and 7 or 4), {}
        if kind == 1 then return text() end
        if kind == 2 then return random(-999, 999) * 10 ^ random(0, 10) end
        if kind == 3 then return random(-99999, 99999) / 64 end
        if kind == 4 then return random(2) == 1 end
        for at = 1, random(0, 6) do made[kind == 5 and text() or at] = value(depth - 1) end
        return made
    end
    function same(one, other)
        if type(one) ~= 'table' or type(other) ~= 'table' then return one == other end
        for key, held in pairs(one) do if not same(held, other[key]) then return false end end
        for key in pairs(other) do if one[key] == nil then return false end end
        return true
    end
    function mutated(input)
        local at = random(#input + 1)
        return input:sub(1, at - 1) .. text():sub(1, random(0, 2)) .. input:sub(at + random(0, 2))
    end
    function refuses(expected, ...)
        local passed, message = pcall(...)
        assert(not passed and message:find(expected, 1, true), message)
    end
"#;

fn lua() -> Lua {
    let lua = Lua::new();
    for (name, library) in all(&lua).unwrap() {
        lua.globals().set(name, library).unwrap();
    }
    lua.load(HELPERS).exec().unwrap();
    lua
}

fn run(code: &str) {
    lua().load(code).exec().unwrap();
}

#[test]
fn values_survive_a_round_trip() {
    run("for _ = 1, 1000 do
            local original, word, number = value(4), text(), math.random(-2^23, 2^23 - 1)
            assert(same(cjson.decode(cjson.encode(original)), original))
            assert(same({cmsgpack.unpack(cmsgpack.pack(original, word))}, {original, word}))
            local packed = struct.pack('>!4Bc0i3<d', #word, word, number, number / 7)
            assert(same({struct.unpack('>!4Bc0i3<d', packed)}, {word, number, number / 7, #packed + 1}))
        end");
}

#[test]
fn mutated_input_gives_a_value_or_a_message() {
    run("local refused = 0
        local function try(...)
            local passed, message = pcall(...)
            assert(passed or type(message) == 'string')
            refused = refused + (passed and 0 or 1)
        end
        for _ = 1, 3000 do
            try(cjson.decode, mutated(cjson.encode(value(3))))
            try(cmsgpack.unpack, mutated(cmsgpack.pack(value(3))))
            try(struct.unpack, mutated('!2bc0>i3sd'), text(), math.random(-2, 4))
        end
        assert(refused > 2000 and refused < 8500, refused)");
}

#[test]
fn numbers_are_printed_as_by_printf() {
    let mut rng = SmallRng::seed_from_u64(1);
    let code = "local number, digits = ...
        cjson.encode_number_precision(digits)
        return cjson.encode(number), ('%.' .. digits .. 'g'):format(number)";
    let lua = lua();
    let both = lua.load(code).into_function().unwrap();
    for _ in 0..5000 {
        let number = rng.random_range(-1.0..1.0) * 10f64.powi(rng.random_range(-20..20));
        let (ours, expected): (String, String) =
            both.call((number, rng.random_range(1..=14))).unwrap();
        assert_eq!(ours, expected);
    }
}

#[test]
fn depth_and_size_are_bounded() {
    run(
        r"cjson.decode_max_depth(1e9) cjson.encode_max_depth(1e9) cjson.encode_sparse_array(false, 0)
        local cycle = {} cycle.next = cycle
        refuses('excessive nesting (1001)', cjson.encode, cycle)
        refuses('nested data structures (1001)', cjson.decode, ('['):rep(1e5))
        refuses('too large', cjson.encode, {[2^31 - 1] = 1})
        refuses('stack overflow', cmsgpack.unpack, ('\145'):rep(1e5))
        refuses('stack overflow', cmsgpack.unpack, ('\1'):rep(1e5))
        refuses('Missing bytes', cmsgpack.unpack, '\221\255\255\255\255')
        refuses('stack overflow', struct.unpack, ('i0'):rep(1e5), '')",
    );
}

#[test]
fn running_out_of_memory_is_an_error_of_the_script() {
    let lua = lua();
    lua.set_memory_limit(lua.used_memory() + (1 << 20)).unwrap();
    let code = r#"refuses('memory', cjson.decode, '["\\n",' .. ('[1],'):rep(5e4) .. '1]')
        collectgarbage()
        assert(cjson.decode('[1]')[1] == 1)"#;
    lua.load(code).exec().unwrap();
}

#[test]
fn settings_last_until_they_are_reset() {
    let lua = lua();
    let encoded = |name| lua.load(format!("{name}.encode(1.2345)")).eval::<String>().unwrap();
    lua.load("own = cjson.new() cjson.encode_number_precision(2)").exec().unwrap();
    assert_eq!([encoded("cjson"), encoded("own")], ["1.2", "1.2345"]);
    reset_settings(&lua).unwrap();
    assert_eq!(encoded("cjson"), "1.2345");
}
