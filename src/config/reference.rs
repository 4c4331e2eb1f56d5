//! The configuration reference, written from the tables.

use super::Config;
use super::parameter::{Access, Parameter, Role};

/// The text of `docs/configuration.md`.
pub fn reference() -> String {
    let defaults = Config::default();
    let (mut live, mut unsupported, mut without_effect) = (Vec::new(), Vec::new(), Vec::new());
    for parameter in Parameter::all() {
        let names = code_list(parameter.names.split(' '), " / ");
        match &parameter.role {
            Role::Live(field) => {
                let default = code(&String::from_utf8_lossy(&parameter.get(&defaults)));
                let mutable = match parameter.access {
                    Access::Mutable => "yes",
                    Access::Protected => "[protected](security.md#protected-parameters)",
                    _ => "no",
                };
                let (values, summary) = ((field.describe)(), field.summary.trim());
                live.push(format!("| {names} | {default} | {values} | {mutable} | {summary} |"));
            }
            Role::Unsupported { off, reason, .. } => {
                let off = match (parameter.access, off) {
                    (Access::Hidden, [""]) => "none".into(),
                    _ => code_list(off.iter().copied(), ", "),
                };
                unsupported.push(format!("| {names} | {off} | {reason}. |"));
            }
            Role::WithoutEffect { .. } => without_effect.push(names),
        }
    }
    without_effect.sort();
    include_str!("reference.md")
        .replace("{live}", &live.join("\n"))
        .replace("{unsupported}", &unsupported.join("\n"))
        .replace("{without_effect}", &without_effect.join(",\n"))
}

fn code(text: &str) -> String {
    format!("`{}`", if text.is_empty() { "\"\"" } else { text })
}

fn code_list<'a>(items: impl Iterator<Item = &'a str>, separator: &str) -> String {
    items.map(code).collect::<Vec<_>>().join(separator)
}
