//! `cjson`, `cmsgpack` and `struct` beside Redis's.
//!
//! No call encodes a table with several string keys, or takes the length of an array with
//! holes, since both results are up to the interpreter.

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::support::peers::Peer;
use crate::support::process::{Server, ruddle};
use crate::support::wire::{self, Connection};

/// Spells out all that `CALL` returns or raises. The call is not a tail call, which keeps its line.
const SCRIPT: &str = "local function run() local all = (function(...) return {n = select('#', ...), ...} end)(CALL) return all end
    local function show(value)
        if type(value) == 'number' then return value ~= value and 'nan' or ('%.17g'):format(value) end
        if type(value) == 'string' then return '<' .. value .. '>' end
        if type(value) ~= 'table' then return value == cjson.null and 'null' or tostring(value) end
        local parts = {}
        for key, held in pairs(value) do parts[#parts + 1] = show(key) .. '=' .. show(held) end
        table.sort(parts)
        return '{' .. table.concat(parts, ',') .. '}'
    end
    return show(select(2, pcall(run)))";

/// One on each line. `with` calls a setting of a new `cjson`, and returns that `cjson`.
const CALLS: &str = r#"
    cjson._NAME, cjson._VERSION, cmsgpack._NAME, cmsgpack._VERSION, type(cjson.null)
    cjson.encode_max_depth(), cjson.decode_max_depth(), cjson.encode_sparse_array()
    cjson.encode_number_precision(), cjson.encode_keep_buffer(), cjson.decode_array_with_array_mt()
    cjson.encode_invalid_numbers(), cjson.decode_invalid_numbers()
    cjson.new().encode_invalid_numbers('null'), cjson.new().encode_sparse_array('on', nil, '7')
    cjson.encode_number_precision(15)
    cjson.encode_number_precision('x')
    cjson.encode_max_depth(1, 2)
    cjson.encode_invalid_numbers('x')
    cjson.encode_keep_buffer({})
    cjson.encode()
    cjson.encode(nil), cjson.encode({}), cjson.encode({{}, {a = {}}, cjson.null, true})
    cjson.encode({1234567890123456, 2^53, 0.1, 1e14, 1e14 - 1, 1e-5, 1e-4, 123456789012345, 5e-324})
    cjson.encode(0/0)
    cjson.encode({[true] = 1})
    cjson.encode({[10] = 1}), cjson.encode({[1.5] = 1}), cjson.encode({[0] = 1}), cjson.encode({[2^40] = 1})
    cjson.encode({[11] = 1})
    cjson.encode({type})
    cjson.encode((function() local cycle = {} cycle.next = cycle return cycle end)())
    cjson.encode(setmetatable({2, 3, a = 1}, {__is_cjson_array = true}))
    with('encode_sparse_array', true).encode({[20] = 1}), with('encode_sparse_array', false, 0).encode({[20] = 1})
    with('encode_invalid_numbers', true).encode({1/0, -1/0, 0/0}), with('encode_invalid_numbers', 'null').encode(1/0)
    with('encode_number_precision', 3).encode({999, 1000, 999.5, 0.00012345, 12.5})
    with('encode_max_depth', 2).encode({{{}}})
    with('decode_max_depth', 2).decode(' [ [ [')
    cjson.encode(with('decode_array_with_array_mt', true).decode('[[],{}]'))
    cjson.decode({})
    cjson.decode(12), cjson.decode('[1]\0x'), cjson.decode('[nan(a),-Infinity,0x1.8p1,-.5,1e999,+1,012]')
    cjson.decode(('['):rep(1001))
    cmsgpack.pack()
    cmsgpack.pack({}, 1.5, 0.1, 2^63, -2^63, 2^64, 1/0, type, cjson.null, nil, {[3] = 2}, {a = {true, false}})
    cmsgpack.pack(127, 128, 255, 256, 65535, 65536, 2^32 - 1, 2^32, -32, -33, -128, -129, -32769, -2^31 - 1)
    cmsgpack.pack(('a'):rep(31), ('a'):rep(32), ('a'):rep(256), ('a'):rep(65536), {('a'):rep(16):byte(1, -1)})
    cmsgpack.pack((function() local cycle = {} cycle[1] = cycle return cycle end)())
    cmsgpack.unpack()
    cmsgpack.unpack('\207\255\255\255\255\255\255\255\255')
    cmsgpack.unpack('\147\1\192\3')
    cmsgpack.unpack(('\145'):rep(9000))
    cmsgpack.unpack(('\1'):rep(9000))
    cmsgpack.unpack_one('\1\2', 3)
    cmsgpack.unpack_one('\1\2', -1)
    cmsgpack.unpack_limit('\1\2')
    struct.pack('i33', 1)
    struct.pack('c99999999999', 'a')
    struct.pack('>i16I9lT', -2, 2^63, 2^53, -1), struct.pack('bs', '7', 8)
    struct.pack('s')
    struct.unpack('b', 'a', 0)
    struct.unpack('b', 'a', -1)
    struct.unpack('', 'a', 5)
    struct.unpack('c1c0', '1ab')
    struct.unpack(('b'):rep(9000), ('a'):rep(9000))"#;

const WITH: &str =
    "local function with(name, ...) local own = cjson.new() own[name](...) return own end ";

const JSON: &str =
    r#"{"a":[1,-2.5e3,true,false,null,{}],"b\n\u00e9\ud83d\ude00":[0x1f,[],"x\/y",inf]}"#;
const PACKED: &[u8] = b"\x93\x01\xa2ab\x82\xa1k\xcd\x01\x02\xff\xc3\xca\x3f\xc0\0\0\xd1\xff\x01\xdc\0\x01\xc2\xd9\x01z";

struct Both([(Server, Connection); 2]);

impl Both {
    fn start() -> Self {
        Self([Peer::Redis.server(), ruddle()].map(|program| {
            let server = Server::start(program, &[]);
            let connection = server.connect();
            (server, connection)
        }))
    }

    /// Describes the difference, if there is one.
    fn compare(&mut self, call: &str, input: &[u8]) -> Option<String> {
        let script = WITH.to_owned() + &SCRIPT.replace("CALL", call);
        let request = [b"EVAL", script.as_bytes(), b"0", input];
        let [theirs, ours] = self.0.each_mut().map(|(_, connection)| connection.call(&request));
        assert!(!theirs.is_error(), "{call}: {theirs:?}");
        (theirs != ours).then(|| {
            format!("{call} on {}\n  Redis:  {theirs:?}\n  Ruddle: {ours:?}\n", wire::quote(input))
        })
    }
}

fn assert_none(differences: impl Iterator<Item = String>) {
    let first: String = differences.take(10).collect();
    assert!(first.is_empty(), "{first}");
}

/// A few bytes are replaced, by others of the text or by any.
fn mutated(text: &[u8], rng: &mut SmallRng) -> Vec<u8> {
    let mut bytes = text.to_vec();
    for _ in 0..rng.random_range(0..3) {
        let at = rng.random_range(0..bytes.len());
        let new = if rng.random_bool(0.7) { *text.choose(rng).unwrap() } else { rng.random() };
        let end = if rng.random_bool(0.1) { bytes.len() } else { at + rng.random_range(0..2) };
        bytes.splice(at..end, [new]);
    }
    bytes
}

#[test]
fn chosen_calls_agree() {
    let mut both = Both::start();
    assert_none(CALLS.trim().lines().filter_map(|call| both.compare(call, b"")));
}

#[test]
fn calls_on_mutated_input_agree() {
    let calls: [(&str, &[u8]); 10] = [
        ("cjson.decode(ARGV[1])", JSON.as_bytes()),
        ("cjson.decode(ARGV[1])", b"[-10.25e+1,0x1.8p-2,NaN,1E5]"),
        ("with('decode_invalid_numbers', false).decode(ARGV[1])", b"[-10.25e+1,0,-0.5,null]"),
        ("cjson.encode(ARGV[1])", b"a\"\\/\x08\x0b\x0c\n\r\t\x7f\xff"),
        ("cjson.encode(tonumber(ARGV[1]:match('^[-1-9]%d*%.?%d*')))", b"12345678901.2345678"),
        ("cmsgpack.unpack(ARGV[1])", PACKED),
        ("cmsgpack.unpack_limit(ARGV[1], ARGV[1]:byte(-1) % 3, #ARGV[1] % 4)", PACKED),
        (
            "struct.pack(ARGV[1], 1, -2, 300, 70000, 1.5, -2.25, 'abc', 'de', 9, 10)",
            b"!4b>hxI3<l fdc2s",
        ),
        ("struct.unpack(ARGV[1], ('\\2\\200a\\0'):rep(16))", b"Bc0!4>hxi3<L fdc2s"),
        ("struct.size(ARGV[1])", b"!4b>hxI3<l fdc2"),
    ];
    let (mut both, mut rng) = (Both::start(), SmallRng::seed_from_u64(1));
    let cases = calls.iter().cycle().take(5000);
    assert_none(cases.filter_map(|(call, input)| both.compare(call, &mutated(input, &mut rng))));
}
