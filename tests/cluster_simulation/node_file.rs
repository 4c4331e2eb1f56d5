use rand::prelude::*;
use ruddle::cluster::{Cluster, Output, Ports, Settings};

/// Writes out ids, which the tests give as `<a>`.
fn expand(text: &str) -> String {
    "abcdef".chars().fold(text.into(), |text, letter| {
        text.replace(&format!("<{letter}>"), &letter.to_string().repeat(40))
    })
}

fn load(text: &str, tls: bool) -> Result<Cluster, String> {
    let settings = Settings { tls, ..Settings::default() };
    Cluster::new(settings, expand(text).as_bytes(), 5, &mut SmallRng::seed_from_u64(1))
        .map_err(|error| error.to_string())
}

#[test]
fn a_file_is_written_as_it_was_read() {
    let file = "\
<a> 10.0.0.1:6379@16379,,tls-port=0,shard-id=<d> myself,master - 0 0 3 connected 0-8000 8002 [1->-<b>] [9000-<-<b>]
<c> ::1:7002@17002,c.example,tls-port=8002,nodename=gamma,shard-id=<e> slave,fail,nofailover <b> 5 5 2 disconnected
<b> :0@0,,tls-port=0,shard-id=<e> master,fail?,noaddr - 0 5 2 disconnected 8001 8003-16383
vars currentEpoch 4 lastVoteEpoch 3
";
    for text in [file.into(), format!("\r\n{}", file.replace('\n', "\r\n\r\n"))] {
        assert_eq!(
            load(&text, false).unwrap().drain(),
            [Output::Save { serial: 1, contents: expand(file) }]
        );
    }
}

#[test]
fn older_addresses_are_read() {
    for (address, tls, tcp_port, tls_port, bus) in [
        ("10.0.0.2:7000", false, 7000, 0, 17_000),
        ("10.0.0.2:7000@9", true, 0, 7000, 9),
        ("10.0.0.2:7000@9,b.example", false, 7000, 0, 9),
        ("10.0.0.2:7000@9,,tcp-port=6000,later=1", true, 6000, 7000, 9),
    ] {
        let file = format!(
            "<b> {address} master - 0 0 7 connected 1\n<a> :0@0 myself,slave <b> 0 0 7 connected"
        );
        let mut cluster = load(&file, tls).unwrap();
        let (myself, master) = (cluster.view().myself(), cluster.view().my_master().unwrap());
        assert_eq!(master.ports, Ports { tcp: tcp_port, tls: tls_port, bus });
        assert_eq!((myself.shard, cluster.view().current_epoch()), (master.shard, 7));
        assert!(matches!(cluster.drain()[0], Output::Follow(_)));
    }
}

#[test]
fn errors_name_the_line() {
    for (line, problem) in [
        ("<b> :1@2 master -", "a node needs at least 8 fields"),
        ("b :1@2 master - 0 0 0 connected", "invalid id \"b\""),
        ("<b> nowhere master - 0 0 0 connected", "invalid address \"nowhere\""),
        ("<b> :1@2 boss - 0 0 0 connected", "invalid flag \"boss\""),
        ("<b> :1@2 master - 0 0 -1 connected", "invalid number \"-1\""),
        ("<b> :1@2 master - 0 0 0 connected 16384", "invalid slot \"16384\""),
        ("<b> :1@2 master - 0 0 0 connected 9-8", "invalid range \"9-8\""),
        ("<b> :1@2 master - 0 0 0 connected 0-9", "slot 5 is assigned twice"),
        ("<a> :1@2 master - 0 0 0 connected", "the node is listed twice"),
        ("<b> :1@2 myself,master - 0 0 0 connected", "a second line has the flag \"myself\""),
        ("vars currentEpoch", "a variable has no value"),
    ] {
        let file = format!("<a> :1@2 myself,master - 0 0 0 connected 5\n\n{line}\n");
        assert_eq!(load(&file, false).err(), Some(format!("line 3: {problem}")));
    }
    assert_eq!(
        load("vars currentEpoch 1", false).err().unwrap(),
        "no line has the flag \"myself\""
    );
}
