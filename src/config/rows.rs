//! The macro that declares parameters. The names in it are those that its caller imports.

/// Turns rows of `field: type = default, "name alias...", access, syntax;` into the struct, its
/// defaults and the table. A row's comment is also its entry in the reference.
macro_rules! config {
    ($(
        $(#[doc = $doc:literal])+
        $field:ident: $type:ty = $default:expr, $names:literal, $access:ident, $syntax:expr;
    )+) => {
        /// The value of every parameter. It holds a password, so it has no `Debug`.
        #[derive(Clone)]
        pub struct Config {
            $($(#[doc = $doc])+ pub $field: $type,)+
            /// The `user` lines, as they were at start-up.
            pub users: Vec<Directive>,
            /// The `rename-command` lines.
            pub renames: Vec<Directive>,
            pub remembered: Remembered,
            /// Whether `appendonly` was set at start-up, rather than left to its default.
            pub appendonly_given: bool,
            /// The directory that a relative `dir` or `include` started from.
            pub started_in: PathBuf,
        }

        impl Default for Config {
            fn default() -> Self {
                Self {
                    $($field: $default,)+
                    users: Vec::new(),
                    renames: Vec::new(),
                    remembered: Remembered::default(),
                    appendonly_given: false,
                    started_in: PathBuf::new(),
                }
            }
        }

        pub const PARAMETERS: &[Parameter] = &[$(Parameter {
            names: $names,
            access: Access::$access,
            role: Role::Live(Field {
                summary: concat!($($doc),+),
                arity: syntax::arity::<$type, _>(&$syntax),
                is_secret: syntax::is_secret::<$type, _>(&$syntax),
                describe: || Syntax::<$type>::describe(&$syntax),
                get: |config| $syntax.print(&config.$field),
                set: |config, text| {
                    config.$field = $syntax.parse(text, &config.$field)?;
                    Ok(())
                },
            }),
        }),+];
    };
}

pub(super) use config;
