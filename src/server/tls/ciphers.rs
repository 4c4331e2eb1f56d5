//! OpenSSL's cipher lists, as described in openssl-ciphers(1), over the suites that rustls has.
//!
//! A word that selects none of those suites is passed over, as OpenSSL passes over unknown ones.

use rustls::SupportedCipherSuite;
use rustls::crypto::aws_lc_rs::cipher_suite as suites;

struct Cipher {
    suite: &'static SupportedCipherSuite,
    /// OpenSSL's name for it, and then the groups that it is in, beside [`SHARED_GROUPS`].
    words: &'static str,
}

const SHARED_GROUPS: &str = "ALL HIGH TLSv1.2 kECDHE kEECDH ECDH ECDHE EECDH";

/// In OpenSSL's default order.
static TLS12: [Cipher; 6] = [
    Cipher {
        suite: &suites::TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,
        words: "ECDHE-ECDSA-AES256-GCM-SHA384 aECDSA ECDSA AES AES256 AESGCM FIPS",
    },
    Cipher {
        suite: &suites::TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,
        words: "ECDHE-RSA-AES256-GCM-SHA384 aRSA AES AES256 AESGCM FIPS",
    },
    Cipher {
        suite: &suites::TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256,
        words: "ECDHE-ECDSA-CHACHA20-POLY1305 aECDSA ECDSA CHACHA20",
    },
    Cipher {
        suite: &suites::TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256,
        words: "ECDHE-RSA-CHACHA20-POLY1305 aRSA CHACHA20",
    },
    Cipher {
        suite: &suites::TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,
        words: "ECDHE-ECDSA-AES128-GCM-SHA256 aECDSA ECDSA AES AES128 AESGCM FIPS",
    },
    Cipher {
        suite: &suites::TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,
        words: "ECDHE-RSA-AES128-GCM-SHA256 aRSA AES AES128 AESGCM FIPS",
    },
];

static TLS13: [(&str, &SupportedCipherSuite); 3] = [
    ("TLS_AES_256_GCM_SHA384", &suites::TLS13_AES_256_GCM_SHA384),
    ("TLS_CHACHA20_POLY1305_SHA256", &suites::TLS13_CHACHA20_POLY1305_SHA256),
    ("TLS_AES_128_GCM_SHA256", &suites::TLS13_AES_128_GCM_SHA256),
];

impl Cipher {
    fn name(&self) -> &'static str {
        self.words.split_once(' ').map_or(self.words, |(name, _)| name)
    }

    /// `selector` is words joined by `+`, all of which must apply.
    fn matches(&self, selector: &str) -> bool {
        let standard_name = self.suite.suite().as_str();
        let known = || self.words.split(' ').chain(SHARED_GROUPS.split(' ')).chain(standard_name);
        selector.split('+').all(|word| known().any(|known| known == word))
    }
}

pub fn for_tls12(list: &str) -> Result<Vec<SupportedCipherSuite>, String> {
    let (starts_full, rules) = match list.strip_prefix("DEFAULT") {
        Some(rest) => (true, rest),
        None => (list.is_empty(), list),
    };
    // Each suite that is not banned, in order, and whether it is chosen.
    let mut order: Vec<_> = TLS12.iter().map(|cipher| (cipher, starts_full)).collect();
    let rules = rules.replace('@', ":@").replace('!', ":!");
    for rule in rules.split([':', ',', ';', ' ']).filter(|rule| !rule.is_empty()) {
        let selector = rule.strip_prefix(['!', '-', '+']).unwrap_or(rule);
        let mut take = |if_chosen: bool| -> Vec<_> {
            let applies =
                |entry: &mut (&Cipher, bool)| entry.1 == if_chosen && entry.0.matches(selector);
            order.extract_if(.., applies).map(|(cipher, _)| (cipher, true)).collect()
        };
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-+._".contains(&byte);
        match rule {
            "@STRENGTH" => order.sort_by_key(|(cipher, _)| cipher.matches("AES128")),
            // rustls takes no key or signature that is weaker than these levels allow.
            "@SECLEVEL=0" | "@SECLEVEL=1" | "@SECLEVEL=2" => {}
            _ if rule.starts_with("SUITEB") || !selector.bytes().all(is_plain) => {
                return Err(format!("{rule:?} is not supported"));
            }
            _ if rule.starts_with('!') => order.retain(|(cipher, _)| !cipher.matches(selector)),
            _ if rule.starts_with('-') => {
                let removed = take(true);
                order.splice(..0, removed.into_iter().map(|(cipher, _)| (cipher, false)));
            }
            _ => {
                let moved = take(rule.starts_with('+'));
                order.extend(moved);
            }
        }
    }
    let chosen = order.iter().filter(|(_, chosen)| *chosen).map(|(cipher, _)| *cipher.suite);
    at_least_one(chosen.collect(), TLS12.iter().map(Cipher::name))
}

pub fn for_tls13(list: &str) -> Result<Vec<SupportedCipherSuite>, String> {
    if list.is_empty() {
        return Ok(TLS13.iter().map(|(_, suite)| **suite).collect());
    }
    let mut chosen = Vec::new();
    for word in list.split(':') {
        let named = TLS13.iter().find(|(name, _)| *name == word.trim());
        chosen.extend(named.map(|(_, suite)| **suite).filter(|suite| !chosen.contains(suite)));
    }
    at_least_one(chosen, TLS13.iter().map(|(name, _)| *name))
}

fn at_least_one(
    chosen: Vec<SupportedCipherSuite>,
    names: impl Iterator<Item = &'static str>,
) -> Result<Vec<SupportedCipherSuite>, String> {
    if chosen.is_empty() {
        return Err(format!("it allows none of {}", names.collect::<Vec<_>>().join(", ")));
    }
    Ok(chosen)
}

#[cfg(test)]
mod tests {
    use super::{TLS12, for_tls12, for_tls13};

    /// The chosen suites, as their places in the default order.
    fn places(list: &str) -> String {
        let place = |suite| TLS12.iter().position(|cipher| *cipher.suite == suite).unwrap();
        for_tls12(list).unwrap().into_iter().map(|suite| place(suite).to_string()).collect()
    }

    #[test]
    fn lists_select_what_openssl_selects() {
        for (list, expected) in [
            ("", "012345"),
            ("DEFAULT:!MEDIUM", "012345"),
            ("HIGH:!aNULL:!RSA:!SHA256:!SHA384", "012345"),
            ("HIGH:!aRSA", "024"),
            ("!AES128,ALL,AES128", "0123"),
            ("ALL!AES128", "0123"),
            ("ALL:-AES:AES128", "2345"),
            ("ALL:+AES256", "234501"),
            ("EECDH+AESGCM+aRSA EECDH+CHACHA20", "1523"),
            ("AES128:AES256:@STRENGTH", "0145"),
            ("DHE-RSA-AES128-SHA:ECDHE-RSA-AES128-GCM-SHA256@SECLEVEL=2", "5"),
        ] {
            assert_eq!(places(list), expected, "{list}");
        }
    }

    #[test]
    fn what_cannot_be_honoured_is_refused() {
        for list in ["AES256-SHA", "ALL:!ECDH", "ALL:@SECLEVEL=3", "SUITEB192:ALL", "ALL\t!AES"] {
            assert!(for_tls12(list).is_err(), "{list}");
        }
        assert!(for_tls13("TLS_AES_128_CCM_SHA256").is_err());
        assert_eq!(for_tls13("TLS_AES_128_CCM_SHA256:TLS_AES_128_GCM_SHA256").unwrap().len(), 1);
    }
}
