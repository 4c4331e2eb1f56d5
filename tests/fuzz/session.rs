//! An engine with several clients, and what must hold after any commands: replies are well-formed,
//! and replay, a snapshot, and a save and load each reproduce the keyspace.

use ruddle::commands::TABLE;
use ruddle::engine::{ClientSlot, Fate, Flags};
use ruddle::keyspace::{ExpiryMode, FrozenEntry, Keyspace};
use ruddle::persistence::rdb;
use ruddle::resp::Input;
use ruddle::text::words;

use crate::harness::{Harness, read_all};
use crate::support::contents::{Contents, Data, LIMITS, all_data, assert_same_data};
use crate::support::generator::{Request, TINY_LIMITS, is_keyword};
use crate::support::wire::{self, Reply};

const DATABASES: usize = 4;
/// A session ends once it has sent and received this many bytes, or sent this many requests.
const MOST_BYTES: usize = 1 << 20;
const MOST_REQUESTS: usize = 600;

/// The only Lua that runs, since any other might never end.
const SCRIPTS: [(&str, &str); 6] = [
    ("@call", "return redis.call(unpack(ARGV))"),
    ("@pcall", "return {redis.pcall(unpack(ARGV))}"),
    ("@resp3", "redis.setresp(3) return redis.pcall(unpack(ARGV))"),
    ("@twice", "redis.pcall(unpack(ARGV)) return redis.call(unpack(ARGV))"),
    ("@failing", "redis.call('select', 1) redis.call(unpack(ARGV)) error(ARGV[2])"),
    (
        "@library",
        "#!lua name=relay\n\
         redis.register_function('call', function(_, args) return redis.call(unpack(args)) end)",
    ),
];

struct Client {
    slot: ClientSlot,
    /// Requests less replies.
    unanswered: isize,
}

pub struct Session {
    pub h: Harness,
    settings: String,
    clients: Vec<Client>,
    current: usize,
    last_string: Vec<u8>,
    /// Whether no command so far can have broken the rule of one reply to each request.
    counts_replies: bool,
    /// What the running snapshot must hold.
    snapshot: Option<Data>,
    bytes: usize,
    requests: usize,
}

impl Session {
    pub fn new(has_tiny_limits: bool) -> Self {
        let limits = if has_tiny_limits { TINY_LIMITS.concat().join(" ") } else { String::new() };
        let settings = format!(
            "--databases {DATABASES} --proto-max-bulk-len 1mb --busy-reply-threshold 2000000000 \
             {limits}"
        );
        let mut h = Harness::configured(&settings);
        h.start_logging();
        let slots = [h.client, h.connect(), h.connect()];
        Self {
            h,
            settings,
            clients: slots.map(|slot| Client { slot, unanswered: 0 }).into(),
            current: 0,
            last_string: Vec::new(),
            counts_replies: true,
            snapshot: None,
            bytes: 0,
            requests: 0,
        }
    }

    /// Runs lines that are quoted as for redis-cli. Besides commands, there are `:client N`,
    /// `:hangup`, `:wait MILLISECONDS`, `:tick`, `:snapshot`, `:set PARAMETER VALUE` and
    /// `:times N COMMAND`.
    pub fn run(&mut self, text: &[u8]) {
        for line in text.split(|&byte| byte == b'\n').filter_map(|line| words::split(line).ok()) {
            let Some(name) = line.first().filter(|_| !self.is_spent()) else { continue };
            let number = line.get(1).and_then(|word| parse::<u32>(word)).unwrap_or(0);
            match &name[..] {
                b":client" => self.current = number as usize % self.clients.len(),
                b":hangup" => self.reconnect(self.current),
                b":wait" => {
                    self.h.advance_ms(number.into());
                    self.h.engine.read_clock(&self.h.clock);
                    self.h.engine.check_waits();
                }
                b":set" if line.len() == 3 => self.configure(&line[1], &line[2]),
                b":tick" => self.h.tick(),
                b":snapshot" if self.snapshot.is_none() => {
                    self.h.tick();
                    self.snapshot = Some(all_data(&mut self.h.engine.keyspace));
                    self.h.engine.keyspace.start_snapshot();
                }
                b":times" if line.len() > 2 => {
                    (0..number.min(150)).for_each(|_| self.say(&line[2..]))
                }
                _ => self.say(&line),
            }
            self.collect();
        }
    }

    /// `CONFIG SET` would notice that there is no log, and stop the propagation.
    fn configure(&mut self, name: &[u8], value: &[u8]) {
        let text = String::from_utf8_lossy(name);
        if ["listpack", "intset", "stream-", "notify-"].iter().any(|part| text.contains(part))
            && let Ok((config, changed)) =
                self.h.engine.config().with_changes(&[(name, value)], false)
        {
            self.h.engine.reconfigure(config, changed);
        }
    }

    fn is_spent(&self) -> bool {
        self.bytes > MOST_BYTES || self.requests > MOST_REQUESTS
    }

    /// `@xN` is a word of N bytes, `@nN` is N numbers, and `@last` is the last string received.
    fn say(&mut self, line: &[Vec<u8>]) {
        let mut request = Request::new();
        for word in line.iter().take(100) {
            let size = |prefix| word.strip_prefix(prefix).and_then(parse::<usize>);
            if let Some((_, script)) = SCRIPTS.iter().find(|(name, _)| name.as_bytes() == word) {
                request.push(script.as_bytes().into());
            } else if let Some(len) = size(b"@x") {
                request.push(vec![b'x'; len.min(40_000)]);
            } else if let Some(count) = size(b"@n") {
                request.extend((0..count.clamp(1, 600)).map(|number| number.to_string().into()));
            } else {
                request.push(if word == b"@last" { &self.last_string } else { word }.clone());
            }
        }
        if !self.is_spent() && is_contained(&request) {
            self.send(&request);
        }
    }

    /// Sends from the current client, or from the next if that is blocked.
    pub fn send(&mut self, request: &Request) {
        let is_waiting = |session: &Self| {
            session.h.engine.clients[session.clients[session.current].slot].is_waiting()
        };
        if is_waiting(self) {
            self.current = (self.current + 1) % self.clients.len();
        }
        if is_waiting(self) {
            self.reconnect(self.current);
        }
        let name = request[0].to_ascii_lowercase();
        self.counts_replies &= !name.ends_with(b"subscribe")
            && !request.get(1).is_some_and(|word| is_keyword(word, "REPLY"));
        let mut bytes = Vec::new();
        wire::encode(request, &mut bytes);
        self.bytes += bytes.len();
        self.requests += 1;
        self.clients[self.current].unanswered += 1;
        self.h.client = self.clients[self.current].slot;
        let replies = self.h.send(&bytes);
        self.note(self.current, replies);
        self.collect();
    }

    fn note(&mut self, client: usize, replies: Vec<Reply>) {
        for reply in replies {
            self.bytes += size_of_reply(&reply);
            self.clients[client].unanswered -= isize::from(!matches!(reply, Reply::Push(_)));
            if let Reply::Bulk(bytes) = reply {
                self.last_string = bytes;
            }
        }
    }

    /// Reads what every client has waiting, and replaces those that were closed.
    fn collect(&mut self) {
        self.h.engine.release(self.h.engine.propagation.log.offset());
        self.h.engine.take_news();
        for index in 0..self.clients.len() {
            let client = &mut self.h.engine.clients[self.clients[index].slot];
            let (bytes, is_waiting) = (client.output.take_bytes(), client.is_waiting());
            if matches!(client.fate, Fate::Closing | Fate::Killed) {
                self.reconnect(index);
                continue;
            }
            self.note(index, read_all(&bytes));
            if self.counts_replies {
                assert_eq!(self.clients[index].unanswered, is_waiting.into(), "missing replies");
            }
        }
    }

    fn reconnect(&mut self, index: usize) {
        self.h.engine.disconnect(self.clients[index].slot);
        self.clients[index] = Client { slot: self.h.connect(), unanswered: 0 };
    }

    pub fn finish(mut self) {
        self.h.tick();
        self.collect();
        let engine = &mut self.h.engine;
        if let Some(expected) = &self.snapshot {
            assert_same_data(expected, &snapshot_data(&mut engine.keyspace), "in the snapshot");
        }
        let (mut copy, mut stream) = (Harness::configured(&self.settings), Input::default());
        copy.engine.keyspace.set_expiry_mode(ExpiryMode::Ignore);
        copy.engine.keyspace.set_now(engine.keyspace.now() + 86_400_000);
        stream.feed(&engine.propagation.log.stream.take_bytes());
        copy.engine.replay(copy.client, &mut stream).unwrap();
        let data = assert_survives_saving(&mut engine.keyspace);
        assert_same_data(&data, &all_data(&mut copy.engine.keyspace), "after replay");
        assert!(engine.keyspace.libraries().iter().eq(copy.engine.keyspace.libraries().iter()));
    }
}

fn parse<T: std::str::FromStr>(word: &[u8]) -> Option<T> {
    str::from_utf8(word).ok()?.parse().ok()
}

fn size_of_reply(reply: &Reply) -> usize {
    let items = reply.items().unwrap_or_default();
    8 + reply.bytes().map_or(0, <[u8]>::len) + items.iter().map(size_of_reply).sum::<usize>()
}

/// Whether a request keeps away from files, sockets and sleep, and does a bounded amount of work.
fn is_contained(request: &Request) -> bool {
    let word = |index: usize| request.get(index).map_or(&[][..], |word| word);
    let is_script = |word: &[u8]| SCRIPTS.iter().any(|(_, script)| script.as_bytes() == word);
    // A script can call these too.
    let has =
        |names: &[&str]| request.iter().any(|it| names.iter().any(|name| is_keyword(it, name)));
    let repeats_often = |word: &Vec<u8>| {
        parse::<i64>(word).is_some_and(|count| (i64::MIN + 1..-300).contains(&count))
    };
    if has(&["MIGRATE", "WAIT", "WAITAOF"])
        || has(&["SRANDMEMBER", "HRANDFIELD", "ZRANDMEMBER"]) && request.iter().any(repeats_often)
    {
        return false;
    }
    let Some(command) = TABLE.find(word(0)) else { return true };
    let command = command.subcommand(word(1)).unwrap_or(command);
    match &*command.full_name {
        "eval" | "eval_ro" => is_script(word(1)),
        "script|load" | "function|load" => is_script(word(request.len() - 1)),
        "function|restore" => false,
        "client|kill" | "client|list" | "client|unblock" | "config|get" | "pfdebug" => true,
        _ => !command.flags.contains(Flags::ADMIN),
    }
}

fn snapshot_data(keyspace: &mut Keyspace) -> Data {
    let mut data = Data::new();
    loop {
        let (frozen, is_done) = keyspace.walk_snapshot(1 << 20);
        for entry in frozen.entries() {
            let held = (entry.deadline, Contents::of(entry.value).sorted());
            assert!(data.insert((entry.db, entry.key.into()), held).is_none(), "a key came twice");
        }
        if is_done {
            return data;
        }
    }
}

pub fn save(keyspace: &mut Keyspace) -> Vec<u8> {
    let mut writer = rdb::Writer::new(Vec::new(), &[], true).unwrap();
    writer.libraries(keyspace.libraries()).unwrap();
    for db in 0..keyspace.databases() {
        keyspace.select(db);
        for item in keyspace.items() {
            writer.entry(FrozenEntry::new(db, item.key(), item.deadline(), item.value())).unwrap();
        }
    }
    writer.finish().unwrap()
}

pub fn load(mut file: &[u8], now: i64) -> Result<Keyspace, rdb::Error> {
    let mut keyspace = Keyspace::new(DATABASES);
    // A key is still alive at its deadline, but would be dropped on arrival.
    keyspace.set_now(now - 1);
    rdb::load(&mut file, &mut keyspace, &LIMITS)?;
    keyspace.set_now(now);
    Ok(keyspace)
}

/// Returns the data.
pub fn assert_survives_saving(keyspace: &mut Keyspace) -> Data {
    let mut loaded = load(&save(keyspace), keyspace.now()).unwrap();
    let data = all_data(keyspace);
    assert_same_data(&data, &all_data(&mut loaded), "after a save and a load");
    assert!(keyspace.libraries().iter().eq(loaded.libraries().iter()));
    data
}
