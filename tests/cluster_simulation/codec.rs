use bytes::BytesMut;
use rand::prelude::*;
use ruddle::cluster::message::{Body, Extension, Heartbeat};
use ruddle::cluster::{Cluster, DecodeError, Message, Output, Settings, decode, encode};

/// The first message that a new node sends.
fn meet() -> Message {
    let mut cluster =
        Cluster::new(Settings::default(), b"", 1, &mut SmallRng::seed_from_u64(1)).unwrap();
    cluster.meet(b"10.0.0.1", 1, None).unwrap();
    cluster.tick(Default::default());
    let Output::Connect { link, .. } = cluster.drain().remove(0) else {
        panic!("it does not connect")
    };
    cluster.connected(link);
    let Output::Send { bytes, .. } = cluster.drain().remove(0) else { panic!("it sends nothing") };
    decode(&mut bytes.into(), 0).unwrap().unwrap()
}

#[test]
fn a_message_is_taken_only_when_it_is_whole() {
    let (message, mut input) = (meet(), BytesMut::new());
    for byte in encode(&message) {
        assert_eq!(decode(&mut input, 0), Ok(None));
        input.extend([byte]);
    }
    input.extend(b"RC");
    assert_eq!(decode(&mut input, 0), Ok(Some(message)));
    assert_eq!(input, b"RC"[..]);
}

#[test]
fn a_length_is_judged_from_the_first_bytes() {
    let judge = |kind: u8, len: u32| {
        let prefix = [&b"RCmb"[..], &len.to_be_bytes(), &[0, 1, 0, 0, 0, kind, 0, 0]].concat();
        let mut input = BytesMut::from(&prefix[..]);
        let verdict = decode(&mut input, 1 << 30);
        assert!(input.capacity() < 100);
        verdict
    };
    for (kind, len) in
        [(0, 2255), (0, 1 << 21), (3, 2297), (6, 2257), (4, 2263), (4, u32::MAX), (9, 0)]
    {
        assert_eq!(
            judge(kind, len),
            Err(DecodeError::Length { kind: kind.into(), len: len as usize })
        );
    }
    assert_eq!(judge(4, 1 << 30), Ok(None));
    assert_eq!(decode(&mut BytesMut::from("G"), 0), Err(DecodeError::Signature));
}

#[test]
fn text_that_could_forge_a_line_is_refused_or_left_out() {
    let (id_at, host_at) = (40, 2168);
    for at in [id_at, host_at] {
        for byte in *b" \n,@" {
            let mut bytes = BytesMut::from(encode(&meet()));
            bytes[at] = byte;
            assert_eq!(decode(&mut bytes, 0), Err(DecodeError::Name));
        }
    }
    let ping = |extensions| Message {
        body: Body::Ping(Heartbeat { gossip: Vec::new(), extensions }),
        ..meet()
    };
    let good = Extension::Hostname("a.example".into());
    let sent = ping(vec![
        Extension::Hostname("a\nb".into()),
        Extension::HumanName("a,b=c".into()),
        good.clone(),
    ]);
    assert_eq!(decode(&mut encode(&sent).into(), 0), Ok(Some(ping(vec![good]))));
}
