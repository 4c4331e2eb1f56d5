mod changes;
mod loading;

use std::collections::HashSet;

use super::Config;
use super::parameter::Parameter;

fn get(config: &Config, name: &str) -> String {
    let (_, value) = config.parameters().find(|(candidate, _)| *candidate == name).unwrap();
    String::from_utf8(value).unwrap()
}

#[test]
fn names_are_unique_and_in_lower_case() {
    let mut seen = HashSet::new();
    for (name, _) in Parameter::by_name() {
        assert!(!name.is_empty() && name == name.to_ascii_lowercase(), "{name:?}");
        assert!(seen.insert(name), "{name}");
    }
}

#[test]
fn every_default_is_accepted_and_reads_back() {
    // The default directory is relative, and reads back absolute.
    for parameter in Parameter::all().filter(|parameter| parameter.name() != "dir") {
        let mut config = Config::default();
        let default = parameter.get(&config);
        assert_eq!(parameter.set(&mut config, &default), Ok(()), "{}", parameter.names);
        assert_eq!(parameter.get(&config), default, "{}", parameter.names);
        assert_eq!(parameter.refusal(&config), None, "{}", parameter.names);
    }
}
