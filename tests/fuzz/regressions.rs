//! Inputs that once failed, each with its target's name.

pub const INPUTS: &[(&str, &[u8])] = &[(
    // The base was cut off as a torn increment.
    "aof",
    b"file appendonly.aof.1.base.rdb seq 1 type b\nfile appendonly.aof.1.base.rdb seq 1 type i\n\
      <file>REDIS0011\0\x01a\x01b\xff\0\0\0\0\0\0\0\0",
),
// Maps as keys, past the depth that is packed.
("lua", b"\x01\x81\x81\x81\x81\x81\x81\x81\x81\x81\x81\x81\x81\x81\x81\x81\x81\x81\
      \x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01"),
];
