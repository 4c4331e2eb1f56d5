//! Names that cannot break the lines and fields that they are shown in.

/// The signs that may stand beside letters and digits in a host's name or address. The percent
/// sign introduces an IPv6 address's zone.
pub const IN_HOST: &str = "-._:%";
/// The same in a name that a cluster's node announces to clients.
pub const IN_HOSTNAME: &str = "-.";
/// The same in its name for people.
pub const IN_NODE_NAME: &str = "-._/";

/// `text`, if it has only ASCII letters, digits and `signs`.
pub fn parse<'a>(text: &'a [u8], signs: &str) -> Option<&'a str> {
    let fits = |byte: &u8| byte.is_ascii_alphanumeric() || signs.as_bytes().contains(byte);
    str::from_utf8(text).ok().filter(|_| text.iter().all(fits))
}
