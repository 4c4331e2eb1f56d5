use std::collections::BTreeMap;

use rand::prelude::*;

use super::*;

#[test]
fn the_ordered_map_matches_a_btree_and_leaves_clones_alone() {
    let mut rng = SmallRng::seed_from_u64(1);
    let (mut map, mut model) = (OrderedMap::default(), BTreeMap::new());
    for inserts in [0.9, 0.9, 0.5, 0.0, 0.0, 0.7] {
        let (frozen, then) = (map.clone(), model.clone());
        for value in 0..12_000 {
            let key = rng.random_range(0..8000);
            if rng.random_bool(inserts) {
                assert_eq!(map.insert(key, value), model.insert(key, value));
            } else {
                assert_eq!(map.remove(&key), model.remove(&key));
            }
            let (below, above) = (map.last_that(|k| *k < key), map.iter_after(|k| *k < key).next());
            assert_eq!(below.map(|(k, v)| (k, v)), model.range(..key).next_back());
            assert_eq!(above.map(|(k, v)| (k, v)), model.range(key..).next());
        }
        assert_eq!(map.len(), model.len());
        assert!(frozen.iter().copied().eq(then));
    }
    for key in model.keys() {
        assert!(map.remove(key).is_some());
    }
    assert!(map.first().is_none());
}

type Pairs = Vec<(Vec<u8>, Vec<u8>)>;

fn owned(entry: Entry<'_>) -> (Id, Pairs) {
    assert_eq!(entry.pair_count(), entry.pairs().count());
    (entry.id, entry.pairs().map(|(name, value)| (name.to_vec(), value.to_vec())).collect())
}

#[test]
fn entries_match_a_btree() {
    let mut rng = SmallRng::seed_from_u64(2);
    let (mut stream, mut model) = (Stream::default(), BTreeMap::<Id, Pairs>::new());
    for _ in 0..4000 {
        let last = stream.last_id;
        let mut near = || Id {
            ms: last.ms.saturating_sub(rng.random_range(0..20)),
            seq: rng.random_range(0..3),
        };
        let (one, other) = (near(), near());
        match rng.random_range(0..20) {
            0..4 => assert_eq!(stream.delete(one), model.remove(&one).is_some()),
            4 => stream.last_id = model.keys().next_back().copied().unwrap_or_default(),
            5 => {
                let len = rng.random_range(0..200);
                let threshold =
                    if len < 20 { Threshold::MinId(one) } else { Threshold::MaxLen(len) };
                stream.trim(
                    Trim { threshold, approximate: None },
                    References::Keep,
                    &mut Aftermath::default(),
                );
                while let Some((&id, _)) = model.first_key_value()
                    && if len < 20 { id < one } else { model.len() > len }
                {
                    model.pop_first();
                }
            }
            _ => {
                let later = Id { ms: last.ms + 1, seq: 0 };
                let id = if rng.random() { later } else { last.successor().unwrap() };
                let pairs: Pairs = (0..rng.random_range(1..3))
                    .map(|_| {
                        let len = *[0, 1, 5, 9, 130, 600].choose(&mut rng).unwrap();
                        (vec![b'f'; usize::from(rng.random_bool(0.8))], vec![rng.random(); len])
                    })
                    .collect();
                let borrowed = pairs.iter().map(|(name, value)| (&name[..], &value[..]));
                stream.append(id, borrowed, PageLimit::new(5, 500));
                model.insert(id, pairs);
            }
        }
        let (start, end) = (one.min(other), one.max(other));
        let expected = model.range(start..=end).map(|(id, pairs)| (*id, pairs.clone()));
        assert!(stream.entries.range(start, end).map(owned).eq(expected.clone()));
        assert!(stream.entries.range_back(start, end).map(owned).eq(expected.rev()));
        assert_eq!(stream.entries.len(), model.len());
        assert_eq!(stream.entries.last().map(|entry| entry.id).as_ref(), model.keys().next_back());
    }
}

#[test]
fn a_trim_asks_about_no_entry_after_it_is_told_to_stop() {
    for threshold in [Threshold::MaxLen(0), Threshold::MinId(Id::MAX)] {
        let (mut stream, mut asked) = (Stream::default(), 0);
        for seq in 1..=1000 {
            stream.append(
                Id { ms: 1, seq },
                [(&b"f"[..], &b"v"[..])].into_iter(),
                PageLimit::new(100, 4096),
            );
        }
        let mut may_go = |id: Id| {
            asked += 1;
            (id.seq <= 150).then_some(id.seq != 7)
        };
        let trim = Trim { threshold, approximate: None };
        assert_eq!(stream.entries.trim(trim, Some(&mut may_go), &mut None), 149);
        assert_eq!(asked, 151);
    }
}
