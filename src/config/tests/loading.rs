use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use super::get;
use crate::config::parameter::Parameter;
use crate::config::{BindAddress, Config, Host, Loaded, load};

fn options(arguments: &[&str]) -> Result<Loaded, String> {
    let arguments: Vec<_> = arguments.iter().map(OsString::from).collect();
    load(&arguments).map_err(|error| error.to_string())
}

/// A scratch directory, which files and messages call `@`.
struct Files(TempDir);

impl Files {
    fn new() -> Self {
        // The brackets must not be taken for a pattern when this is the working directory.
        Self(TempDir::with_prefix("conf[a]").unwrap())
    }

    fn root(&self) -> PathBuf {
        self.0.path().canonicalize().unwrap()
    }

    fn write(&self, name: &str, text: &[u8]) -> &Self {
        let path = self.root().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let pieces: Vec<_> = text.split(|&byte| byte == b'@').collect();
        fs::write(path, pieces.join(self.root().as_os_str().as_bytes())).unwrap();
        self
    }

    fn load(&self, text: &[u8], arguments: &[&str]) -> Result<Loaded, String> {
        let root = self.write("main", text).root().into_os_string().into_string().unwrap();
        options(&[&[format!("{root}/main").as_str()], arguments].concat())
            .map_err(|message| message.replace(&root, "@"))
    }
}

#[test]
fn later_settings_win() {
    let files = Files::new();
    let text = b"port 1\nPORT 2\ntimeout 3\nhz 20\nrequirepass \"a b\\x00\"\nunixsocketperm 0770";
    let loaded = files.load(text, &["--Timeout", "4", "--hz 30", "--slave-lazy-flush", "no"]);
    let Loaded { config, file, without_effect } = loaded.unwrap();
    assert_eq!((config.port, config.timeout, config.unixsocketperm), (2, 4, 0o770));
    assert_eq!(config.requirepass, b"a b\0");
    assert_eq!(get(&config, "hz"), "30");
    assert_eq!(file, Some(files.root().join("main")));
    assert_eq!(without_effect, ["hz", "replica-lazy-flush"]);
}

#[test]
fn values_may_begin_with_dashes() {
    let arguments = ["--list-max-ziplist-size", "-3", "--save", "--requirepass", "--a 'b"];
    let config = options(&arguments).unwrap().config;
    assert_eq!(config.list_max_listpack_size, -3);
    assert_eq!(config.requirepass, b"--a 'b");
    assert_eq!(options(&["--requirepass", "-"]).unwrap().config.requirepass, b"-");
}

#[test]
fn several_values_may_be_apart_or_together() {
    let expected = [
        BindAddress { host: Host::AnyV4, optional: false },
        BindAddress { host: Host::Ip("::1".parse().unwrap()), optional: true },
        BindAddress { host: Host::Name("localhost".into()), optional: false },
    ];
    for arguments in [
        &["--bind", "*", "-::1", "localhost"][..],
        &["--bind", "*  -::1 localhost"],
        &["--bind * -::1", "localhost"],
    ] {
        assert_eq!(options(arguments).unwrap().config.bind, expected);
    }
    assert_eq!(options(&["--bind", ""]).unwrap().config.bind, []);
}

#[test]
fn untidy_files_read_like_clean_ones() {
    let text =
        b"\xef\xbb\xbfport\t1 \r\n\r\n \t# caf\xe9 isn't \"closed\r\n  requirepass '#x'\t\r\n";
    let config = Files::new().load(text, &[]).unwrap().config;
    assert_eq!((config.port, &config.requirepass[..]), (1, &b"#x"[..]));
}

#[test]
fn mistakes_are_named_without_quoting_values() {
    for (text, message) in [
        ("\nMaxClient 1", "2: unknown parameter 'MaxClient'; the nearest name is 'maxclients'"),
        ("inclued x", "1: unknown parameter 'inclued'; the nearest name is 'include'"),
        ("port 70000", "1: 'port': argument must be between 0 and 65535 inclusive"),
        ("port", "1: 'port': expected a value"),
        (
            "port 1 # x",
            "1: 'port': expected one value, found 3 (a comment needs a line of its own)",
        ),
        ("requirepass top secret", "1: 'requirepass': expected one value, found 2"),
        ("requirepass \"secret", "1: unbalanced quotes"),
        (
            "requirepass=secret",
            "1: unexpected '=' after 'requirepass'; write a name, a space and a value",
        ),
        ("bind a,b", "1: 'bind': expected IP addresses or host names, separated by spaces"),
        ("dbfilename \"\"", "1: 'dbfilename': argument can't be empty"),
        ("dir @/main", "1: 'dir': cannot use \"@/main\": Not a directory (os error 20)"),
        ("# a\rrequirepass x\r", "1: found a lone carriage return; end lines in LF or CRLF"),
        ("#\0 \0a\0", "1: found a NUL byte; save the file as UTF-8, not UTF-16"),
    ] {
        let error = Files::new().load(text.as_bytes(), &[]).err();
        assert_eq!(error, Some(format!("@/main:{message}")));
    }
    for (arguments, message) in [
        (&["--port"][..], "'port': expected a value"),
        (&["--sentinel"], "'sentinel': not supported: Ruddle is not a Sentinel"),
        (&["--loadmodule"], "'loadmodule': not supported: Ruddle does not load modules"),
        (&["--"], "expected a name after '--'"),
        (&["-p", "1"], "argument 1 is unexpected; the form is [file] [--name value ...]"),
        (&["/dev/zero"], "cannot read \"/dev/zero\": longer than 16 MiB"),
    ] {
        assert_eq!(options(arguments).err(), Some(format!("command line: {message}")));
    }
}

#[test]
fn only_the_final_value_must_be_supported() {
    let files = Files::new();
    let text = b"import-mode no\nimport-mode yes\nreplicaof example 1\nloadmodule a.so";
    assert_eq!(
        files.load(text, &["--replicaof", "NO", "ONE"]).err().unwrap(),
        "@/main:2: 'import-mode': not supported: Ruddle does not suspend expiry; set it to \"no\"\n\
         @/main:4: 'loadmodule': not supported: Ruddle does not load modules"
    );
}

#[test]
fn the_log_is_on_unless_it_is_turned_off_or_saving_is() {
    let files = Files::new();
    for (text, expected) in [
        ("", "yes"),
        ("save 900 1", "yes"),
        ("appendonly no", "no"),
        ("save \"\"", "no"),
        ("save \"\"\nsave 1 1", "yes"),
        ("appendonly yes\nsave \"\"", "yes"),
    ] {
        let config = files.load(text.as_bytes(), &[]).unwrap().config;
        assert_eq!(get(&config, "appendonly"), expected, "{text}");
    }
    for off in [&["--save", ""][..], &["--save"], &["--save \"\""]] {
        assert_eq!(get(&files.load(b"save 900 1", off).unwrap().config, "save"), "");
    }
}

#[test]
fn includes_start_from_the_latest_directory() {
    let files = Files::new();
    files
        .write("sub/b.conf", b"port 2")
        .write("sub/a.conf", b"port 1\ntimeout 1\nmaxclients 1")
        .write("sub/.hidden.conf", b"databases 1")
        .write("sub/plain", b"timeout 2");
    // A name that is not UTF-8, which Apple's file systems cannot hold.
    #[cfg(target_os = "linux")]
    fs::write(files.root().join(std::ffi::OsStr::from_bytes(b"sub/\xff")), "").unwrap();
    let text = b"dir @\ndir sub\ninclude *.conf\ninclude none*\ninclude plain\ninclude plain";
    let config = files.load(text, &[]).unwrap().config;
    assert_eq!(config.dir, files.root().join("sub"));
    assert_eq!((config.port, config.timeout, config.maxclients, config.databases), (2, 2, 1, 16));
}

#[test]
fn includes_must_exist_and_end() {
    let files = Files::new();
    assert_eq!(
        files.load(b"dir @\ninclude gone", &[]).err().unwrap(),
        "@/main:2: cannot read \"@/gone\": No such file or directory (os error 2)"
    );
    assert_eq!(
        files.write("back", b"include main").load(b"dir @\ninclude back", &[]).err().unwrap(),
        "@/back:1: \"@/main\" includes itself"
    );
    for depth in 1..=17 {
        files.write(&depth.to_string(), format!("include {}", depth + 1).as_bytes());
    }
    assert_eq!(
        files.write("17", b"").load(b"dir @\ninclude 1", &[]).err().unwrap(),
        "@/16:1: includes nest more than 16 deep"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn whatever_is_accepted_prints_as_something_that_reads_back(
        value in "(-?[0-9]{1,20}(k|gb)?|yes|normal|\\*|::1|\\PC{0,3})( [0-9]{1,3}){0,3}",
    ) {
        for parameter in Parameter::all() {
            let (mut first, mut second) = (Config::default(), Config::default());
            if parameter.set(&mut first, value.as_bytes()).is_ok() {
                prop_assert_eq!(parameter.set(&mut second, &parameter.get(&first)), Ok(()));
                prop_assert_eq!(parameter.get(&second), parameter.get(&first));
            }
        }
    }
}
