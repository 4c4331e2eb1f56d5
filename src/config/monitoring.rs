//! The values of the parameters for monitoring and debugging.

use super::syntax::{Arity, Choice, Syntax};
use crate::text::float;

/// Which clients may do something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    Nobody,
    Everybody,
    Local,
}

impl Audience {
    pub fn admits(self, is_local: bool) -> bool {
        self == Self::Everybody || (self == Self::Local && is_local)
    }
}

pub const AUDIENCES: Choice<Audience> =
    Choice(&[("no", Audience::Nobody), ("yes", Audience::Everybody), ("local", Audience::Local)]);

/// Each one costs `INFO` a pass over every command's histogram.
const MAX_PERCENTILES: usize = 100;

pub struct Percentiles;

/// With up to six decimals.
pub fn spell_percentile(percent: f64) -> String {
    format!("{percent:.6}").trim_end_matches('0').trim_end_matches('.').into()
}

impl Syntax<Vec<f64>> for Percentiles {
    const ARITY: Arity = Arity::Several;

    fn parse(&self, text: &[u8], _: &Vec<f64>) -> Result<Vec<f64>, String> {
        const NAME: &str = "latency-tracking-info-percentiles";
        let words = text.split(|&byte| byte == b' ').filter(|_| !text.is_empty());
        let parse = |(index, word)| match float::parse(word) {
            _ if index == MAX_PERCENTILES => Err(format!("at most {MAX_PERCENTILES} percentiles")),
            Some(percent @ 0.0..=100.0) => Ok(percent),
            Some(_) => Err(format!("{NAME} parameters should sit between [0.0,100.0]")),
            None => Err(format!("Invalid {NAME} parameters")),
        };
        words.enumerate().map(parse).collect()
    }

    fn print(&self, value: &Vec<f64>) -> Vec<u8> {
        value.iter().copied().map(spell_percentile).collect::<Vec<_>>().join(" ").into()
    }

    fn describe(&self) -> String {
        format!("up to {MAX_PERCENTILES} numbers from 0 to 100")
    }
}
