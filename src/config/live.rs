//! The parameters that Ruddle acts on.

use std::path::PathBuf;

use super::Directive;
use super::cluster::{ENDPOINT_TYPES, EndpointType, Name};
use super::memory::{POLICIES, Policy, Share, SizeOrPercent};
use super::monitoring::{AUDIENCES, Audience, Percentiles};
use super::network::{Addresses, BindAddress, BufferLimits, LimitsByClass, every_interface};
use super::notify::{Notify, NotifyLetters};
use super::parameter::{Access, Field, Parameter, Remembered, Role};
use super::persistence::{FSYNC_POLICIES, Fsync, ShutdownOptions, ShutdownWords};
use super::process::{
    LOG_LEVELS, LogLevel, OOM_ADJUSTMENTS, OomAdjustment, OomScores, SUPERVISIONS,
    SYSLOG_FACILITIES, Supervision,
};
use super::replication::{DISKLESS_LOADS, DisklessLoad, Endpoint, Master, OptionalHost};
use super::rows::config;
use super::syntax::{
    self, Choice, Directory, FileName, FilePath, Flag, INT_MAX, Integer, MB, OptionalPath,
    Permissions, SavePoints, Secret, Size, Syntax, Text,
};
use super::tls::{CLIENT_CERTIFICATES, ClientCertificates, USER_FIELDS};
use crate::text::name::{IN_HOSTNAME, IN_NODE_NAME};

config! {
    /// The TCP port to listen on; 0 turns TCP off.
    port: u16 = 6379, "port", Mutable, Integer(0, 65535);
    /// The addresses to listen on. `*` is every IPv4 address and `::*` every IPv6 address. One
    /// with a leading `-` is skipped if the machine does not have it.
    bind: Vec<BindAddress> = every_interface(), "bind", Mutable, Addresses;
    /// A Unix socket to listen on.
    unixsocket: Option<PathBuf> = None, "unixsocket", StartUp, OptionalPath;
    /// The Unix socket's permissions; 0 leaves them to the umask.
    unixsocketperm: u32 = 0, "unixsocketperm", StartUp, Permissions;
    /// How many connections may wait to be accepted. The kernel has its own ceiling.
    tcp_backlog: i32 = 511, "tcp-backlog", StartUp, Integer(0, INT_MAX);
    /// Seconds of silence before TCP probes a client; 0 turns probing off.
    tcp_keepalive: u64 = 300, "tcp-keepalive", Mutable, Integer(0, INT_MAX);
    /// Seconds after which an idle client is disconnected; 0 means never.
    timeout: u64 = 0, "timeout", Mutable, Integer(0, INT_MAX);
    /// How many clients may be connected at once.
    maxclients: usize = 10_000, "maxclients", Mutable, Integer(1, u32::MAX as i64);
    /// How many threads serve clients. One executes commands, and any others read, parse and write.
    io_threads: usize = 1, "io-threads", StartUp, Integer(1, 256);
    /// The number of databases that `SELECT` chooses from.
    databases: usize = 16, "databases", StartUp, Integer(1, 65536);

    /// While the default user needs no password, serve only loopback and Unix socket clients.
    protected_mode: bool = true, "protected-mode", Mutable, Flag;
    /// The default user's password; empty for none.
    requirepass: Vec<u8> = Vec::new(), "requirepass", Mutable, Secret(Text);
    /// The file of users that is read at start-up and by `ACL LOAD`, and written by `ACL SAVE`.
    aclfile: Option<PathBuf> = None, "aclfile", StartUp, OptionalPath;
    /// Whether a new user or selector starts with every channel or with none.
    acl_pubsub_default: bool = false, "acl-pubsub-default", Mutable,
        Choice(&[("allchannels", true), ("resetchannels", false)]);
    /// How many entries `ACL LOG` keeps.
    acllog_max_len: usize = 128, "acllog-max-len", Mutable, Integer(0, i64::MAX);

    /// The port to listen on for [TLS](tls.md), at the addresses of `bind`; 0 turns it off.
    tls_port: u16 = 0, "tls-port", Mutable, Integer(0, 65535);
    /// The server's certificate, followed by any intermediate ones, as PEM.
    tls_cert_file: Option<PathBuf> = None, "tls-cert-file", Mutable, OptionalPath;
    /// That certificate's private key, as PEM.
    tls_key_file: Option<PathBuf> = None, "tls-key-file", Mutable, OptionalPath;
    /// The password of `tls-key-file`, if it is encrypted.
    tls_key_file_pass: Vec<u8> = Vec::new(), "tls-key-file-pass", Mutable, Secret(Text);
    /// The certificate to show when connecting to another server, if not `tls-cert-file`.
    tls_client_cert_file: Option<PathBuf> = None, "tls-client-cert-file", Mutable, OptionalPath;
    /// The private key of `tls-client-cert-file`.
    tls_client_key_file: Option<PathBuf> = None, "tls-client-key-file", Mutable, OptionalPath;
    /// The password of `tls-client-key-file`, if it is encrypted.
    tls_client_key_file_pass: Vec<u8> = Vec::new(),
        "tls-client-key-file-pass", Mutable, Secret(Text);
    /// The certificates of the authorities that are trusted to sign for clients and other servers.
    tls_ca_cert_file: Option<PathBuf> = None, "tls-ca-cert-file", Mutable, OptionalPath;
    /// A directory of more of them, indexed by `openssl rehash`.
    tls_ca_cert_dir: Option<PathBuf> = None, "tls-ca-cert-dir", Mutable, OptionalPath;
    /// Whether clients must show a certificate. With `optional`, one that is shown must be valid.
    tls_auth_clients: ClientCertificates = ClientCertificates::Required,
        "tls-auth-clients", Mutable, CLIENT_CERTIFICATES;
    /// The versions to allow, of `TLSv1.2` and `TLSv1.3`; empty for both.
    tls_protocols: Vec<u8> = Vec::new(), "tls-protocols", Mutable, Text;
    /// The TLS 1.2 suites to allow, as an OpenSSL cipher list; empty for all.
    tls_ciphers: Vec<u8> = Vec::new(), "tls-ciphers", Mutable, Text;
    /// The TLS 1.3 suites to allow, separated by colons; empty for all.
    tls_ciphersuites: Vec<u8> = Vec::new(), "tls-ciphersuites", Mutable, Text;
    /// Choose a suite by the server's order of preference rather than the client's.
    tls_prefer_server_ciphers: bool = false, "tls-prefer-server-ciphers", Mutable, Flag;
    /// Let clients resume a session instead of making a full handshake.
    tls_session_caching: bool = true, "tls-session-caching", Mutable, Flag;
    /// How many sessions are kept; 0 means no limit.
    tls_session_cache_size: usize = 20480, "tls-session-cache-size", Mutable, Integer(0, INT_MAX);
    /// For how many seconds a session can be resumed.
    tls_session_cache_timeout: u64 = 300, "tls-session-cache-timeout", Mutable, Integer(0, INT_MAX);
    /// With `CN`, a client is logged in as the user that its certificate's common name names.
    tls_common_name_is_user: bool = false, "tls-auth-clients-user", Mutable, USER_FIELDS;

    /// The least important kind of message that is logged.
    loglevel: LogLevel = LogLevel::Notice, "loglevel", Mutable, LOG_LEVELS;
    /// The file that the log is appended to; empty for standard output.
    logfile: Option<PathBuf> = None, "logfile", StartUp, OptionalPath;
    /// A file that holds the process id while the server runs. With `daemonize`, empty means
    /// `/var/run/redis.pid`.
    pidfile: Option<PathBuf> = None, "pidfile", StartUp, OptionalPath;
    /// Go into the background once start-up has succeeded, unless systemd supervises the server.
    daemonize: bool = false, "daemonize", StartUp, Flag;
    /// Whether to tell [systemd](service.md) when the server is ready and when it stops. `auto`
    /// does not warn if systemd is absent.
    supervised: Supervision = Supervision::No, "supervised", StartUp, SUPERVISIONS;
    /// Send the log to syslog too.
    syslog_enabled: bool = false, "syslog-enabled", StartUp, Flag;
    /// The name that syslog shows.
    syslog_ident: Vec<u8> = b"redis".to_vec(), "syslog-ident", StartUp, Text;
    /// The syslog facility.
    syslog_facility: u8 = 16, "syslog-facility", StartUp, SYSLOG_FACILITIES;
    /// On Linux, whether to set the out-of-memory score to one of `oom-score-adj-values`
    /// (`absolute`), or to add that to the inherited score (`yes`, `relative`).
    oom_score_adj: OomAdjustment = OomAdjustment::No, "oom-score-adj", Mutable, OOM_ADJUSTMENTS;
    /// For a master and for a replica. The third is unused: Redis gives it to child processes.
    oom_score_adj_values: [i32; 3] = [0, 200, 800], "oom-score-adj-values", Mutable, OomScores;
    /// The working directory, where other relative paths start.
    dir: PathBuf = ".".into(), "dir", Protected, Directory;
    /// The name of the snapshot file in `dir`.
    dbfilename: PathBuf = "dump.rdb".into(), "dbfilename", Protected, FileName;
    /// The name that the append-only log's files begin with.
    appendfilename: PathBuf = "appendonly.aof".into(), "appendfilename", StartUp, FileName;
    /// The name of the append-only log's directory in `dir`.
    appenddirname: PathBuf = "appendonlydir".into(), "appenddirname", StartUp, FileName;

    /// A snapshot is saved once any pair's seconds have passed and its number of changes have been
    /// made since the last one, and at shutdown. `""` turns both off.
    save: Vec<(u64, u64)> = vec![(3600, 1), (300, 100), (60, 10_000)], "save", Mutable, SavePoints;
    /// Refuse writes while there are save points and the last snapshot has failed.
    stop_writes_on_bgsave_error: bool = true, "stop-writes-on-bgsave-error", Mutable, Flag;
    /// Compress strings in snapshots.
    rdbcompression: bool = true, "rdbcompression", Mutable, Flag;
    /// Log every write before it is acknowledged. If this is not set, `save ""` turns it off.
    appendonly: bool = true, "appendonly", Mutable, Flag;
    /// When the log is forced to the disk: before each reply, each second, or when the system
    /// chooses.
    appendfsync: Fsync = Fsync::EverySecond, "appendfsync", Mutable, FSYNC_POLICIES;
    /// Rewrite the log when it has grown by this percentage since the last rewrite; 0 means never.
    auto_aof_rewrite_percentage: u64 = 100,
        "auto-aof-rewrite-percentage", Mutable, Integer(0, INT_MAX);
    /// The size below which the log is not rewritten automatically.
    auto_aof_rewrite_min_size: u64 = 64 << 20,
        "auto-aof-rewrite-min-size", Mutable, Size(0, i64::MAX);
    /// Cut a torn tail off the log at start-up, keeping it in a side file, rather than stop.
    aof_load_truncated: bool = true, "aof-load-truncated", Mutable, Flag;
    /// How SIGINT stops the server, in the words of `SHUTDOWN`.
    shutdown_on_sigint: ShutdownOptions = ShutdownOptions::default(),
        "shutdown-on-sigint", Mutable, ShutdownWords;
    /// How SIGTERM stops the server, in the words of `SHUTDOWN`.
    shutdown_on_sigterm: ShutdownOptions = ShutdownOptions::default(),
        "shutdown-on-sigterm", Mutable, ShutdownWords;

    /// The master to be a replica of. `REPLICAOF` changes it.
    replicaof: Option<Endpoint> = None, "replicaof slaveof", StartUp, Master;
    /// The password that a replica gives its master.
    masterauth: Vec<u8> = Vec::new(), "masterauth primaryauth", Mutable, Secret(Text);
    /// The user that it logs in as; empty for the default one.
    masteruser: Vec<u8> = Vec::new(), "masteruser primaryuser", Mutable, Secret(Text);
    /// Connect to the master over TLS, and announce `tls-port`.
    tls_replication: bool = false, "tls-replication", Mutable, Flag;
    /// Refuse clients' writes on a replica.
    replica_read_only: bool = true, "replica-read-only slave-read-only", Mutable, Flag;
    /// Answer reads while the link to the master is down.
    replica_serve_stale_data: bool = true,
        "replica-serve-stale-data slave-serve-stale-data", Mutable, Flag;
    /// Leave eviction to the master.
    replica_ignore_maxmemory: bool = true,
        "replica-ignore-maxmemory slave-ignore-maxmemory", Mutable, Flag;
    /// Sentinel promotes the replica with the lowest number, and never one with 0.
    replica_priority: u32 = 100, "replica-priority slave-priority", Mutable, Integer(0, INT_MAX);
    /// Let Sentinel tell clients of this replica.
    replica_announced: bool = true, "replica-announced", Mutable, Flag;
    /// The address that the master lists this replica under, in place of the one that it sees.
    replica_announce_ip: Option<String> = None,
        "replica-announce-ip slave-announce-ip", Mutable, OptionalHost;
    /// The port that goes with it; 0 for the one that is listened on.
    replica_announce_port: u16 = 0,
        "replica-announce-port slave-announce-port", Mutable, Integer(0, 65535);
    /// With `swapdb`, a full sync always loads beside the old data, which is served meanwhile.
    /// Otherwise it does so only if that takes under 64 MiB, and else goes through a file.
    repl_diskless_load: DisklessLoad = DisklessLoad::Disabled,
        "repl-diskless-load", Mutable, DISKLESS_LOADS;
    /// How much of the latest stream is kept for replicas that reconnect.
    repl_backlog_size: usize = 1 << 20, "repl-backlog-size", Mutable, Size(1, i64::MAX);
    /// The seconds without a replica after which a master drops that; 0 means never.
    repl_backlog_ttl: u64 = 3600, "repl-backlog-ttl", Mutable, Integer(0, i64::MAX);
    /// The seconds between a master's pings.
    repl_ping_replica_period: i64 = 10,
        "repl-ping-replica-period repl-ping-slave-period", Mutable, Integer(1, INT_MAX);
    /// The seconds of silence after which either side drops a link.
    repl_timeout: i64 = 60, "repl-timeout", Mutable, Integer(1, INT_MAX);
    /// Refuse writes with fewer replicas than this.
    min_replicas_to_write: usize = 0,
        "min-replicas-to-write min-slaves-to-write", Mutable, Integer(0, INT_MAX);
    /// Count only replicas that have reported within so many seconds; 0 turns the rule off.
    min_replicas_max_lag: i64 = 10,
        "min-replicas-max-lag min-slaves-max-lag", Mutable, Integer(0, INT_MAX);
    /// The seconds that a shutdown waits for replicas to catch up.
    shutdown_timeout: i64 = 10, "shutdown-timeout", Mutable, Integer(0, INT_MAX);

    /// Be a node of a cluster, with one database.
    cluster_enabled: bool = false, "cluster-enabled", StartUp, Flag;
    /// The file in which the node keeps what it knows of the cluster.
    cluster_config_file: PathBuf = "nodes.conf".into(), "cluster-config-file", StartUp, FilePath;
    /// The port of the cluster bus; 0 for 10,000 above the client port.
    cluster_port: u16 = 0, "cluster-port", StartUp, Integer(0, 65535);
    /// The milliseconds of silence after which a node is suspected.
    cluster_node_timeout: u64 = 15_000, "cluster-node-timeout", Mutable, Integer(0, i64::MAX);
    /// A replica that has been cut off for this many node timeouts does not take over; 0 means
    /// that it always may.
    cluster_replica_validity_factor: u64 = 10,
        "cluster-replica-validity-factor cluster-slave-validity-factor", Mutable, Integer(0, INT_MAX);
    /// Take over only on `CLUSTER FAILOVER`.
    cluster_replica_no_failover: bool = false,
        "cluster-replica-no-failover cluster-slave-no-failover", Mutable, Flag;
    /// Let a spare replica move to a master that has none, and a master that has lost its last
    /// slot become a replica.
    cluster_allow_replica_migration: bool = true, "cluster-allow-replica-migration", Mutable, Flag;
    /// How many replicas a master keeps when one moves.
    cluster_migration_barrier: usize = 1, "cluster-migration-barrier", Mutable, Integer(0, INT_MAX);
    /// Serve no slot while any has no working master.
    cluster_require_full_coverage: bool = true, "cluster-require-full-coverage", Mutable, Flag;
    /// How much may wait on one link of the bus before it is closed; 0 means 1 GiB.
    cluster_link_sendbuf_limit: usize = 0, "cluster-link-sendbuf-limit", Mutable, Size(0, i64::MAX);
    /// The address that other nodes and clients are given, in place of the one that nodes see.
    cluster_announce_ip: Option<String> = None, "cluster-announce-ip", Mutable, OptionalHost;
    /// The client port that they are given; 0 for `port`.
    cluster_announce_port: u16 = 0, "cluster-announce-port", Mutable, Integer(0, 65535);
    /// The TLS port that they are given; 0 for `tls-port`.
    cluster_announce_tls_port: u16 = 0, "cluster-announce-tls-port", Mutable, Integer(0, 65535);
    /// The bus port that nodes are given; 0 for the one that is listened on.
    cluster_announce_bus_port: u16 = 0, "cluster-announce-bus-port", Mutable, Integer(0, 65535);
    /// A host name that clients are given beside the address.
    cluster_announce_hostname: String = String::new(),
        "cluster-announce-hostname", Mutable, Name(IN_HOSTNAME);
    /// A name for people, which the node file keeps.
    cluster_announce_human_nodename: String = String::new(),
        "cluster-announce-human-nodename", Mutable, Name(IN_NODE_NAME);
    /// What redirections and `CLUSTER SLOTS` name a node by.
    cluster_preferred_endpoint_type: EndpointType = EndpointType::Ip,
        "cluster-preferred-endpoint-type", Mutable, ENDPOINT_TYPES;
    /// Answer reads of this node's slots while the cluster is down.
    cluster_allow_reads_when_down: bool = false, "cluster-allow-reads-when-down", Mutable, Flag;
    /// Serve this node's shard channels while the cluster is down.
    cluster_allow_pubsubshard_when_down: bool = true,
        "cluster-allow-pubsubshard-when-down", Mutable, Flag;
    /// Use TLS on the cluster bus and for `MIGRATE`, and give `tls-port` as this node's port.
    tls_cluster: bool = false, "tls-cluster", Mutable, Flag;

    /// The memory at which keys are evicted or writes refused; 0 means no limit.
    maxmemory: usize = 0, "maxmemory", Mutable, Size(0, i64::MAX);
    /// What happens at `maxmemory`.
    maxmemory_policy: Policy = Policy::NoEviction, "maxmemory-policy", Mutable, POLICIES;
    /// How much all clients may hold together before the largest are disconnected, as a size or a
    /// percentage of `maxmemory`; 0 means no limit.
    maxmemory_clients: Share = Share::Bytes(0), "maxmemory-clients", Mutable, SizeOrPercent;
    /// How slowly a key's count of uses rises under an LFU policy.
    lfu_log_factor: u64 = 10, "lfu-log-factor", Mutable, Integer(0, INT_MAX);
    /// The idle minutes in which that count falls by one; 0 means never.
    lfu_decay_time: u32 = 1, "lfu-decay-time", Mutable, Integer(0, INT_MAX);

    /// The longest argument of a request, and the longest string that a command may build.
    proto_max_bulk_len: usize = 512 << 20, "proto-max-bulk-len", Mutable, Size(MB, i64::MAX);
    /// How much input a client may have waiting before it is disconnected.
    client_query_buffer_limit: usize = 1 << 30,
        "client-query-buffer-limit", Mutable, Size(MB, i64::MAX);
    /// How much unsent output a client of the class `normal`, `replica` or `pubsub` may have. It
    /// is disconnected at the hard size, or after that many seconds above the soft size; 0 means
    /// no limit. Classes that are left out keep their limits.
    client_output_buffer_limit: BufferLimits = BufferLimits::default(),
        "client-output-buffer-limit", Mutable, LimitsByClass;

    /// Which events are published: `K` on a channel for each key, `E` on one for each event. The
    /// classes are `g` generic, `$` string, `l` list, `s` set, `h` hash, `z` sorted set, `t` stream,
    /// `x` expired and `e` evicted, or `A` for all of those, and `n` new key, `o` overwritten,
    /// `c` type changed and `m` miss. No event has the classes `d` and `a`.
    notify_keyspace_events: Notify = Notify::empty(),
        "notify-keyspace-events", Mutable, NotifyLetters;
    /// How many keys are remembered for client-side caching; 0 means no limit. Past it, keys are
    /// invalidated at random.
    tracking_table_max_keys: usize = 1_000_000,
        "tracking-table-max-keys", Mutable, Integer(0, i64::MAX);

    /// The microseconds from which a command is put in the slow log; -1 turns the log off. Below
    /// 1,000, every command is timed by itself, which slows pipelines.
    slowlog_log_slower_than: i64 = 10_000,
        "slowlog-log-slower-than commandlog-execution-slower-than", Mutable, Integer(-1, i64::MAX);
    /// How many entries the slow log keeps.
    slowlog_max_len: usize = 128,
        "slowlog-max-len commandlog-slow-execution-max-len", Mutable, Integer(0, i64::MAX);
    /// How many words of a request the slow log keeps.
    slowlog_entry_max_argc: usize = 32, "slowlog-entry-max-argc", Mutable, Integer(2, INT_MAX);
    /// How many bytes of each word the slow log keeps.
    slowlog_entry_max_string_len: usize = 128,
        "slowlog-entry-max-string-len", Mutable, Integer(1, i64::MAX);
    /// The milliseconds from which a delay is recorded for `LATENCY`; 0 turns that off.
    latency_monitor_threshold: u64 = 0, "latency-monitor-threshold", Mutable, Integer(0, i64::MAX);
    /// Keep a histogram of each command's times.
    latency_tracking: bool = true, "latency-tracking", Mutable, Flag;
    /// The percentiles that `INFO latencystats` gives.
    latency_tracking_info_percentiles: Vec<f64> = vec![50.0, 99.0, 99.9],
        "latency-tracking-info-percentiles", Mutable, Percentiles;
    /// Who may run `DEBUG`. `local` means loopback and Unix socket clients.
    enable_debug_command: Audience = Audience::Nobody, "enable-debug-command", StartUp, AUDIENCES;
    /// Who may change `dir` and `dbfilename`, and so make the server write files elsewhere.
    enable_protected_configs: Audience = Audience::Nobody, "enable-protected-configs", StartUp,
        AUDIENCES;

    /// The most fields in a packed hash.
    hash_max_listpack_entries: usize = 512,
        "hash-max-listpack-entries hash-max-ziplist-entries", Mutable, Integer(0, i64::MAX);
    /// The longest field or value in a packed hash.
    hash_max_listpack_value: usize = 64,
        "hash-max-listpack-value hash-max-ziplist-value", Mutable, Size(0, i64::MAX);
    /// The largest list that is kept in one piece: a positive count of elements, within 8 KiB, or
    /// -1 to -5 for about 4, 8, 16, 32 or 64 KiB. It does not size the pages of longer lists.
    list_max_listpack_size: i32 = -2,
        "list-max-listpack-size list-max-ziplist-size", Mutable, Integer(-INT_MAX - 1, INT_MAX);
    /// The most members in a packed set of integers.
    set_max_intset_entries: usize = 512, "set-max-intset-entries", Mutable, Integer(0, i64::MAX);
    /// The most members in any other packed set.
    set_max_listpack_entries: usize = 128,
        "set-max-listpack-entries", Mutable, Integer(0, i64::MAX);
    /// The longest member in a packed set, in bytes.
    set_max_listpack_value: usize = 64, "set-max-listpack-value", Mutable, Integer(0, i64::MAX);
    /// The most members in a packed sorted set.
    zset_max_listpack_entries: usize = 128,
        "zset-max-listpack-entries zset-max-ziplist-entries", Mutable, Integer(0, i64::MAX);
    /// The longest member in a packed sorted set.
    zset_max_listpack_value: usize = 64,
        "zset-max-listpack-value zset-max-ziplist-value", Mutable, Size(0, i64::MAX);
    /// The most bytes in a sparse HyperLogLog. A dense one takes 12,304.
    hll_sparse_max_bytes: usize = 3000, "hll-sparse-max-bytes", Mutable, Size(0, i64::MAX);
    /// The most entries in a page of a stream, which is what approximate trimming removes at a
    /// time. 0, or anything more than 4,096, means 4,096.
    stream_node_max_entries: usize = 100, "stream-node-max-entries", Mutable, Integer(0, i64::MAX);
    /// The size at which a page of a stream ends. 0, or anything more than 64 KiB, means 64 KiB.
    stream_node_max_bytes: usize = 4096, "stream-node-max-bytes", Mutable, Size(0, i64::MAX);
    /// For how many seconds a new stream remembers an idempotent message.
    stream_idmp_duration: u64 = 100, "stream-idmp-duration", Mutable, Integer(1, 86_400);
    /// How many idempotent messages a new stream remembers for each producer.
    stream_idmp_maxsize: u64 = 100, "stream-idmp-maxsize", Mutable, Integer(1, 10_000);
    /// The milliseconds that a script runs before other clients are answered BUSY and may kill it.
    /// With 0 they wait for as long as it takes.
    busy_reply_threshold: i64 = 5000,
        "busy-reply-threshold lua-time-limit", Mutable, Integer(0, i64::MAX);
}
