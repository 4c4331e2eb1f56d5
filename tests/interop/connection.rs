//! Connection and server commands. Each line of a script runs on a new connection, in each
//! protocol, as inline commands that are separated by semicolons.

use crate::differences;
use crate::pair::{Pair, Protocol, assert_no_disagreements};
use crate::support::generator::request;
use crate::support::process::Server;
use crate::support::wire::{Connection, Reply};
use crate::transcript::{disagreement_in_turns, is_closed};

const BASICS: &str = r#"
    PING; PING hello; PING ""; PING a b
    ECHO hello; ECHO; ECHO a b
    SELECT 1; SET k one; SELECT 0; GET k; SELECT 1; GETDEL k
    SELECT 15; SELECT 16; SELECT -1; SELECT x; SELECT 01; SELECT 4294967296; SELECT; SELECT 1 2
    QUIT; PING
    QUIT with arguments; PING
    SELECT 2; SET k two; CLIENT SETNAME me; RESET; CLIENT GETNAME; GET k; RESET now
    TIME now; DBSIZE 0
    READONLY; READWRITE
    SHUTDOWN MAYBE; SHUTDOWN SAVE NOSAVE; SHUTDOWN ABORT; SHUTDOWN ABORT NOW
    EXPIRE k x nope; EXPIRE k x NX GT; EXPIRE k x GT LT
    INFO nothing; INFO CLUSTER nothing
    SCAN " 0" TYPE nope; SCAN -0 TYPE nope; SCAN -1; SCAN ""; SCAN "0 "; SCAN 0 NOVALUES
    NOPE; nope a b; NOPE "two\r\nlines" "'"; ""
    CLIENT; CLIENT NOPE; client nope a; CLIENT "a\nb"; client|id
    CONFIG; CONFIG NOPE; COMMAND NOPE; OBJECT; OBJECT NOPE k; MEMORY; MEMORY NOPE
    COMMAND COUNT 1; COMMAND INFO nope; COMMAND DOCS nope; COMMAND INFO client|nope get|nope
    COMMAND LIST x; COMMAND LIST FILTERBY; COMMAND LIST FILTERBY NOPE x
    COMMAND LIST FILTERBY PATTERN GETRAN*; COMMAND LIST FILTERBY PATTERN client|getn*
    COMMAND LIST FILTERBY ACLCAT nope; COMMAND LIST FILTERBY MODULE nope
    COMMAND GETKEYS; COMMAND GETKEYS nope k; COMMAND GETKEYS PING a; COMMAND GETKEYS GET
"#;

const HELLO: &str = r#"
    HELLO; GET nothing
    HELLO 2; GET nothing; HELLO 3; GET nothing; HELLO; RESET; GET nothing
    HELLO 1; HELLO 4; HELLO -1; HELLO x; HELLO 3.0; HELLO ""; GET nothing
    HELLO 3 SETNAME me; CLIENT GETNAME; hello 2 setname ""; CLIENT GETNAME
    HELLO 3 SETNAME "a b"; HELLO 3 SETNAME; HELLO 3 NOPE; HELLO SETNAME me; GET nothing
    HELLO 3 AUTH default anything; HELLO 2 AUTH other anything; HELLO 2 AUTH default; GET nothing
    HELLO 3 SETNAME me AUTH other wrong; CLIENT GETNAME
    AUTH anything; AUTH default anything; AUTH other anything; AUTH; AUTH a b c
"#;

const CLIENT: &str = r#"
    CLIENT GETNAME; CLIENT SETNAME me; CLIENT GETNAME; CLIENT SETNAME ""; CLIENT GETNAME
    CLIENT SETNAME "a b"; CLIENT SETNAME "a\n"; CLIENT SETNAME "\xff"; CLIENT SETNAME !~
    CLIENT SETNAME; CLIENT SETNAME a b; CLIENT GETNAME a; CLIENT ID a; CLIENT INFO a
    CLIENT SETINFO LIB-NAME lib; client setinfo lib-ver 1.0; CLIENT SETINFO LIB-NAME ""
    CLIENT SETINFO NOPE x; CLIENT SETINFO LIB-NAME "a b"; CLIENT SETINFO lib-ver "\n"
    CLIENT SETINFO LIB-NAME; CLIENT MAINT_NOTIFICATIONS ON moving-endpoint-type none
    CLIENT REPLY ON; CLIENT REPLY MAYBE; CLIENT REPLY; CLIENT REPLY ON OFF
    CLIENT REPLY OFF; SET quiet 1; NOPE; GET; CLIENT REPLY SKIP; CLIENT REPLY ON; GETDEL quiet
    CLIENT REPLY SKIP; ECHO 1; ECHO 2; CLIENT REPLY SKIP; NOPE; ECHO 3
    CLIENT REPLY SKIP; CLIENT REPLY SKIP; ECHO 1; ECHO 2
    CLIENT REPLY SKIP; CLIENT REPLY ON; ECHO 1
    CLIENT REPLY OFF; RESET; ECHO 1
    CLIENT KILL; CLIENT KILL nobody; CLIENT KILL ID 999999; CLIENT KILL ID 0; CLIENT KILL ID x
    CLIENT KILL ADDR nobody; CLIENT KILL LADDR nobody; CLIENT KILL NOPE x; CLIENT KILL ID 1 TYPE
    CLIENT KILL TYPE pubsub; CLIENT KILL TYPE master; CLIENT KILL TYPE slave; CLIENT KILL TYPE x
    CLIENT KILL USER nobody; CLIENT KILL SKIPME maybe; CLIENT KILL USER default ID 999999
    CLIENT KILL MAXAGE 100000; CLIENT KILL MAXAGE 0; CLIENT KILL MAXAGE x
    CLIENT LIST TYPE pubsub; CLIENT LIST TYPE replica; CLIENT LIST TYPE x; CLIENT LIST TYPE
    CLIENT LIST ID 999999; CLIENT LIST ID x; CLIENT LIST ID; CLIENT LIST NOPE x
"#;

const CONFIG: &str = r#"
    CONFIG GET databases; CONFIG GET DATABASES; CONFIG GET databas?s; CONFIG GET nope; CONFIG GET
    CONFIG GET databases databases datab*; CONFIG GET bind; CONFIG GET save
    CONFIG GET hash-max-listpack-entries; CONFIG GET hash-max-ziplist-entries
    CONFIG SET hash-max-ziplist-entries 7; CONFIG GET hash-max-listpack-entries
    CONFIG SET proto-max-bulk-len 2mb; CONFIG GET proto-max-bulk-len; SETRANGE k 2097152 x
    CONFIG SET proto-max-bulk-len 1; CONFIG SET proto-max-bulk-len 2xb
    CONFIG SET; CONFIG SET timeout; CONFIG SET timeout 0 maxclients
    CONFIG SET nope 1; CONFIG SET databases 4; CONFIG SET timeout 0 TIMEOUT 0
    CONFIG SET timeout x; CONFIG SET timeout -1; CONFIG SET timeout ""; CONFIG SET timeout 1.5
    CONFIG SET protected-mode maybe; CONFIG SET loglevel loud
    CONFIG SET set-max-intset-entries 9 timeout x; CONFIG GET set-max-intset-entries
    CONFIG SET set-max-intset-entries 9 timeout 0; CONFIG GET set-max-intset-entries
    CONFIG RESETSTAT; CONFIG RESETSTAT now
    CONFIG SET requirepass new; PING; RESET; PING; AUTH new; CONFIG SET requirepass ""; AUTH new
"#;

const WITH_PASSWORD: &str = r#"
    PING; GET k; SELECT 1; CLIENT ID; COMMAND COUNT; CONFIG GET requirepass
    NOPE; GET; CLIENT NOPE; RESET
    AUTH wrong; AUTH ""; AUTH secre; AUTH secrets; AUTH SECRET; PING
    AUTH other secret; AUTH DEFAULT secret; AUTH default wrong; AUTH a b c; PING
    AUTH secret; PING; AUTH wrong; PING; RESET; PING
    AUTH default secret; CONFIG GET requirepass
    HELLO; HELLO 3; HELLO 4; HELLO 3 SETNAME me; AUTH secret; CLIENT GETNAME
    HELLO 3 AUTH default wrong; PING
    HELLO 3 AUTH default secret SETNAME me; CLIENT GETNAME; GET nothing
    HELLO 3 AUTH default secret SETNAME "a b"; PING
    HELLO 3 AUTH default secret NOPE; PING
"#;

fn compare(arguments: &[&str], script: &str) {
    let servers = Pair::start(arguments);
    let mut found = Vec::new();
    for line in script.trim().lines().map(str::trim) {
        let in_protocol = |opening: &str| {
            let line = format!("{opening}{line}");
            let input = format!("{line}; QUIT; ").replace("; ", "\r\n").into_bytes();
            // Redis leaves a wrong password unanswered while earlier replies are unsent.
            let pieces = match line.contains("AUTH") {
                true => input.split_inclusive(|&byte| byte == b'\n').collect(),
                false => vec![&input[..]],
            };
            disagreement_in_turns(&servers, &line, &pieces)
        };
        found.extend(in_protocol("").or_else(|| in_protocol("HELLO 3; ")));
    }
    assert_no_disagreements(&found);
}

#[test]
fn basic_commands() {
    compare(&[], BASICS);
}

#[test]
fn long_unknown_commands_are_cut_short_in_errors() {
    let (long, short) = ("x".repeat(300), "abcdefghi ".repeat(30));
    compare(&[], &format!("{long} a\nNOPE {long} a\nNOPE {short}\nCLIENT {long}"));
}

#[test]
fn hello_and_auth_without_a_password() {
    compare(&[], HELLO);
}

#[test]
fn hello_and_auth_with_a_password() {
    compare(&["--requirepass", "secret"], WITH_PASSWORD);
}

#[test]
fn client_commands() {
    compare(&[], CLIENT);
}

#[test]
fn config_commands() {
    compare(&[], CONFIG);
}

#[test]
fn help_has_the_same_form() {
    let servers = Pair::start(&[]);
    let mut connections = servers.connect(Protocol::Resp3);
    for command in ["CLIENT", "COMMAND", "CONFIG", "MEMORY", "OBJECT"] {
        let sent = request(command, [b"HELP".to_vec()]);
        let replies = connections.call(&sent);
        let is_help = differences::is_deliberate(&sent, &replies.redis, &replies.ruddle);
        assert!(is_help, "{command} HELP\n{}", replies.show());
    }
}

#[test]
fn time_lies_between_two_readings_of_redis() {
    let servers = Pair::start(&[]);
    let Pair { mut redis, mut ruddle } = servers.connect(Protocol::Resp3);
    let milliseconds = |connection: &mut Connection| {
        let reply = connection.call(&["TIME"]);
        let Some([seconds @ Reply::Bulk(_), micros @ Reply::Bulk(_)]) = reply.items() else {
            panic!("TIME gave {reply:?}");
        };
        let number = |part: &Reply| part.text().unwrap().parse::<u64>().unwrap();
        number(seconds) * 1000 + number(micros) / 1000
    };
    let readings = [milliseconds(&mut redis), milliseconds(&mut ruddle), milliseconds(&mut redis)];
    assert!(readings.is_sorted(), "{readings:?}");
}

#[test]
fn info_uses_the_sections_and_names_of_redis() {
    let servers = Pair::start(&[]);
    let names = servers.connect(Protocol::Resp2).call(&["INFO"]).map(|report| {
        let sections = report.text().expect("a report").split("\r\n\r\n");
        let in_section = |section: &str| -> Vec<String> {
            let mut names = section.lines().map(|line| line.split(':').next().unwrap());
            let title = names.next().expect("a title");
            names.map(|name| format!("{title} {name}")).collect()
        };
        sections.flat_map(in_section).collect::<Vec<_>>()
    });
    let own: Vec<_> = names.ruddle.iter().filter(|name| !names.redis.contains(name)).collect();
    let expected = [
        "# Server server_name",
        "# Server ruddle_version",
        "# Clients paused_actions",
        "# Clients paused_timeout_milliseconds",
        "# Persistence current_save_perc",
        "# Persistence current_save_frozen_bytes",
    ];
    assert_eq!(own, expected);
}

#[test]
fn info_measures_the_process() {
    const ADDED: f64 = 32e6;
    let server = Server::start(crate::support::process::ruddle(), &[]);
    let mut connection = server.connect();
    let measure = |connection: &mut Connection| {
        let report = connection.call(&["INFO", "memory", "cpu"]);
        let field = |name: &str| -> f64 {
            let mut lines = report.text().expect("a report").lines();
            lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(':')?.parse().ok()).unwrap()
        };
        let cpu = field("used_cpu_user") + field("used_cpu_sys");
        [field("used_memory"), field("used_memory_rss"), cpu]
    };
    let before = measure(&mut connection);
    assert_eq!(connection.call(&["SET", "k", &"x".repeat(ADDED as usize)]), Reply::ok());
    let after = measure(&mut connection);
    let [allocated, resident, cpu] = std::array::from_fn(|index| after[index] - before[index]);
    assert!(allocated.min(resident) >= ADDED * 0.9 && cpu > 0.0, "{before:?} {after:?}");
}

#[test]
fn clients_are_described_alike() {
    let fields = ["name", "db", "resp", "lib-name", "lib-ver", "flags", "user", "cmd"];
    let describe = |server: &Server| {
        let mut connection = server.connect();
        let setup = ["HELLO 3 SETNAME me", "SELECT 3", "CLIENT SETINFO LIB-NAME lib"];
        connection.pipeline(&setup.map(|words| request(words, [])));
        let id = client_id(&mut connection);
        let own = [format!("id={id}"), format!("addr={}", address_of(&connection))];
        let queries = ["CLIENT INFO", "CLIENT LIST", &format!("CLIENT LIST ID {id}")];
        queries.map(|query| {
            let reply = connection.call(&request(query, []));
            assert!(matches!(reply, Reply::Verbatim(_)), "{query} gave {reply:?}");
            let line = reply.text().unwrap().lines().find(|line| line.contains("name=me"));
            let pairs: Vec<&str> = line.expect("a line for the client").split(' ').collect();
            assert!(own.iter().all(|pair| pairs.contains(&pair.as_str())), "{own:?}: {pairs:?}");
            fields.map(|field| {
                pairs.iter().find_map(|pair| Some(pair.strip_prefix(&format!("{field}="))?.into()))
            })
        })
    };
    let descriptions: Pair<[[Option<String>; _]; _]> = Pair::start(&[]).map(describe);
    assert!(descriptions.agrees(), "{fields:?}\n{}", descriptions.show());
}

#[test]
fn client_kill_closes_the_same_connections() {
    let servers = Pair::start(&[]);
    for filter in [
        "ID {other-id}",
        "{other-address}",
        "ADDR {other-address}",
        "ID {other-id} TYPE pubsub",
        "LADDR {server-address} ID {other-id} USER default",
        "ID {own-id}",
        "ID {own-id} SKIPME no",
        "{own-address}",
    ] {
        let outcomes = servers.map(|server| {
            let [mut own, mut other] = [server.connect(), server.connect()];
            let command = format!("CLIENT KILL {filter}")
                .replace("{own-id}", &client_id(&mut own))
                .replace("{other-id}", &client_id(&mut other))
                .replace("{own-address}", &address_of(&own))
                .replace("{other-address}", &address_of(&other))
                .replace("{server-address}", &server.address().to_string());
            (own.call(&request(&command, [])), is_open(own), is_open(other))
        });
        assert!(outcomes.agrees(), "{filter}: reply, own open, other open\n{}", outcomes.show());
    }
}

fn client_id(connection: &mut Connection) -> String {
    connection.call(&["CLIENT", "ID"]).integer().expect("a client ID").to_string()
}

fn address_of(connection: &Connection) -> String {
    connection.stream().local_addr().expect("a local address").to_string()
}

fn is_open(mut connection: Connection) -> bool {
    connection.queue(&["PING"]);
    match connection.receive() {
        Ok(_) => true,
        Err(error) if is_closed(error.kind()) => false,
        Err(error) => panic!("neither open nor closed: {error}"),
    }
}
