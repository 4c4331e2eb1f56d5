use std::cell::Cell;
use std::collections::{HashMap, HashSet};

use rand::prelude::*;

use super::*;

type Tested = Table<Vec<u8>, 1>;

#[derive(Clone, Debug, PartialEq)]
struct Stored {
    value: Vec<u8>,
    meta: u8,
    deadline: Option<i64>,
}

type Model = HashMap<Vec<u8>, Stored>;

fn key_of(id: u32) -> Vec<u8> {
    let mut key = id.to_string().into_bytes();
    match id % 50 {
        0 => key.resize(255, b'.'),
        1 => key.resize(256, b'.'),
        _ if id == 2 => key.clear(),
        _ => {}
    }
    key
}

fn read(record: Record<'_, Vec<u8>, 1>) -> (Vec<u8>, Stored) {
    let value = match record.value() {
        Value::Inline(_, bytes) => bytes.to_vec(),
        Value::Beside(bytes) => bytes.clone(),
    };
    (record.key().to_vec(), Stored { value, meta: record.meta()[0], deadline: record.deadline() })
}

fn put(table: &mut Tested, key: &[u8], stored: &Stored) {
    let key = Key::new(key);
    let value = match stored.value.len() {
        ..=MAX_INLINE_VALUE => Value::Inline(3, &stored.value),
        _ => Value::Beside(stored.value.clone()),
    };
    match table.find(key) {
        Some((at, _)) => {
            drop(table.rewrite(at, key, [stored.meta], value, stored.deadline, Spare::Wanted))
        }
        None => table.insert_new(key, [stored.meta], value, stored.deadline),
    }
}

fn delete(table: &mut Tested, key: &[u8]) -> bool {
    let at = table.find(Key::new(key)).map(|(at, _)| at);
    at.map(|at| table.remove(at)).is_some()
}

fn sized(len: usize) -> Stored {
    Stored { value: vec![7; len], meta: 0, deadline: None }
}

fn filled(ids: std::ops::Range<u32>, value_len: usize) -> Tested {
    let mut table = Tested::default();
    ids.for_each(|id| put(&mut table, &key_of(id), &sized(value_len)));
    table
}

fn assert_same(table: &Tested, model: &Model) {
    assert_eq!(table.len(), model.len());
    assert_eq!(&table.iter().map(read).collect::<Model>(), model);
    assert!(model.keys().all(|key| table.get(Key::new(key)).is_some()));
    let deadlines: Vec<i64> = model.values().filter_map(|stored| stored.deadline).collect();
    assert_eq!(table.deadline_count(), deadlines.len());
    assert_eq!(
        table.mean_deadline(),
        deadlines.iter().sum::<i64>().checked_div(deadlines.len() as i64)
    );
    let deepest = table.pages.iter().filter(|page| page.depth == table.depth).count();
    assert_eq!(table.deepest_pages as usize, deepest);
    assert!(table.pages.iter().all(|page| page.slots.width() <= table.widest_page));
    for page in table.pages.iter() {
        let offsets = (0..page.slots.width()).filter_map(|slot| page.slots.get(slot));
        let live: usize = offsets.map(|(_, offset)| page.record(offset).header().size()).sum();
        let used: usize = (0..).map_while(|chunk| page.chunks.used(chunk)).map(<[u8]>::len).sum();
        let spare_of = |(_, offset)| {
            let (size, start) = (page.record(offset).header().size(), usize::from(offset) % 4096);
            let chunk = page.chunks.used(chunks::number_of(offset)).unwrap();
            let spare = Header::<1>::spare_at(&chunk[start + size..]);
            assert!(spare <= size / 2);
            spare
        };
        let spare = (0..page.slots.width()).filter_map(|it| page.slots.get(it)).map(spare_of).sum();
        let counted = [page.live_bytes, page.spare_bytes, page.dead_bytes].map(usize::from);
        assert_eq!(counted, [live, spare, used - live - spare]);
    }
}

#[test]
fn a_record_grows_into_the_garbage_after_it() {
    let mut table = filled(3..10, 300);
    let place = |table: &Tested| table.find(Key::new(b"4")).unwrap().0;
    let start = place(&table);
    for len in [20, 200, 300, 100, 101] {
        put(&mut table, b"4", &sized(len));
        assert_eq!(place(&table), start, "{len}");
    }
    put(&mut table, b"4", &sized(301));
    assert_ne!(place(&table), start);
}

#[test]
fn a_growing_record_gets_spare_room_until_a_sweep() {
    let (mut table, mut model) = (Tested::default(), Model::new());
    let mut moves = 0;
    for len in (100..=400).step_by(10) {
        for key in (3..1000).map(key_of) {
            let offset = |table: &Tested| table.find(Key::new(&key)).map(|(at, _)| at.offset());
            let before = offset(&table);
            put(&mut table, &key, &sized(len));
            moves += usize::from(offset(&table) != before);
            model.insert(key, sized(len));
        }
        assert_same(&table, &model);
    }
    assert!(moves < 1000 * 31 / 3, "{moves}");
    assert!(table.pages.iter().any(|page| page.spare_bytes > 1000));
    (0..table.page_count()).for_each(|turn| table.sweep(turn));
    assert!(table.pages.iter().all(|page| !page.waste_exceeds_one_in(24)));
    assert_same(&table, &model);
}

#[test]
fn matches_a_map_while_it_grows_and_shrinks_and_leaves_clones_alone() {
    let mut rng = SmallRng::seed_from_u64(1);
    let (mut table, mut model) = (Tested::default(), Model::new());
    let mut page_counts = Vec::new();
    for (phase, put_chance) in [0.9, 0.5, 0.02, 0.8, 0.0].into_iter().enumerate() {
        let frozen = (table.clone(), model.clone());
        for _ in 0..20_000 {
            let key = key_of(rng.random_range(0..4000));
            let deadline = rng.random_bool(0.3).then(|| rng.random_range(0..10_000));
            if rng.random_bool(0.1) {
                if let Some((at, _)) = table.find(Key::new(&key)) {
                    table.set_deadline(at, Key::new(&key), deadline);
                    model.get_mut(&key).unwrap().deadline = deadline;
                }
            } else if rng.random_bool(put_chance) {
                let len =
                    *[0, 2, 10, 32, 40, 48, 200, 230, 255, 256, 511, 512].choose(&mut rng).unwrap();
                let stored =
                    Stored { value: vec![rng.random(); len], meta: rng.random(), deadline };
                put(&mut table, &key, &stored);
                model.insert(key, stored);
            } else {
                assert_eq!(delete(&mut table, &key), model.remove(&key).is_some());
            }
        }
        assert_same(&table, &model);
        assert_same(&frozen.0, &frozen.1);

        let now = 1000 * (phase as i64 + 1);
        let mut due = Vec::new();
        while table.take_due(now, |key| due.push(key.to_vec())) {
            due.drain(..).for_each(|key| assert!(delete(&mut table, &key)));
        }
        model.retain(|_, stored| stored.deadline.is_none_or(|deadline| deadline >= now));
        assert_same(&table, &model);
        page_counts.push(table.page_count());
    }
    assert!(page_counts[0] >= 16 && page_counts[2] <= 4, "splits and merges: {page_counts:?}");
}

#[test]
fn tiny_records_split_by_count() {
    let mut table = Tested::default();
    for id in 0..30_000u16 {
        put(&mut table, &id.to_le_bytes(), &sized(0));
    }
    assert!(table.page_count() >= 8);
    assert!((0..30_000u16).all(|id| delete(&mut table, &id.to_le_bytes())));
    assert_eq!(table.heap_size(Vec::len), 0);
}

#[test]
fn a_scan_sees_every_lasting_key_across_splits_and_merges() {
    for seed in 0..4 {
        let mut rng = SmallRng::seed_from_u64(seed);
        let mut table = filled(0..200, 200);
        let (mut seen, mut cursor, mut page_counts) = (HashSet::new(), 0, HashSet::new());
        let mut top = 200;
        loop {
            cursor = table.scan(cursor, 40, |record| seen.extend([record.key().to_vec()]));
            assert!(cursor < 1 << 53);
            if cursor == 0 {
                break;
            }
            let new_top = if rng.random() { 200 } else { rng.random_range(200..2500) };
            (top..new_top).for_each(|id| put(&mut table, &key_of(id), &sized(200)));
            (new_top..top).for_each(|id| assert!(delete(&mut table, &key_of(id))));
            top = new_top;
            page_counts.insert(table.page_count());
        }
        assert!((0..200).all(|id| seen.contains(&key_of(id))), "seed {seed}");
        assert!(page_counts.len() > 1);
    }
}

#[test]
fn a_quiet_scan_sees_each_key_once_in_steps_near_its_count() {
    let table = filled(0..10_000, 20);
    let (mut seen, mut cursor) = (HashSet::new(), 0);
    loop {
        let before = seen.len();
        cursor = table.scan(cursor, 10, |record| assert!(seen.insert(record.key())));
        if cursor == 0 {
            break;
        }
        assert!((10..=13).contains(&(seen.len() - before)));
    }
    assert_eq!(seen.len(), 10_000);
}

#[test]
fn sampling_is_fair_between_uneven_pages() {
    // Just past the size where pages split, so that some have and some have not.
    let mut table = Tested::default();
    let mut count = 0;
    while table.page_count() < 6 {
        put(&mut table, &key_of(count), &sized(300));
        count += 1;
    }
    let mut rng = SmallRng::seed_from_u64(1);
    let mut hits = HashMap::<&[u8], f64>::new();
    for _ in 0..count * 100 {
        *hits.entry(table.record(table.random(&mut rng).unwrap()).key()).or_default() += 1.0;
    }
    assert_eq!(hits.len(), table.len());
    let chi_squared: f64 = hits.values().map(|hits| (hits - 100.0).powi(2) / 100.0).sum();
    assert!(chi_squared < 1.2 * f64::from(count), "{chi_squared} for {count} keys");
}

#[test]
fn deleting_most_keys_gives_their_memory_back() {
    let mut table = filled(0..20_000, 32);
    let full = table.heap_size(Vec::len);
    (0..20_000).filter(|id| id % 10 != 5).for_each(|id| assert!(delete(&mut table, &key_of(id))));
    assert!(table.heap_size(Vec::len) < full / 7);
}

#[test]
fn a_search_for_due_keys_looks_only_at_their_pages() {
    let mut table = Tested::default();
    for id in 0..10_000 {
        let deadline = Some(if id == 77 { 5 } else { 1000 });
        put(&mut table, &key_of(id), &Stored { deadline, ..sized(100) });
    }
    assert!(!table.take_due(5, |_| panic!("a key lives through its deadline")));
    let mut due = Vec::new();
    assert!(table.take_due(6, |key| due.push(key.to_vec())));
    assert_eq!(due, [key_of(77)]);
    assert!(!table.take_due(6, |_| panic!("nothing else is due")));
}

#[test]
fn values_that_move_in_and_out_of_line_leave_no_trail() {
    let mut table = filled(2..5, 600);
    for round in 0..100_000 {
        put(&mut table, &key_of(2 + round % 3), &sized(if round % 2 == 0 { 2 } else { 600 }));
    }
    assert!(table.heap_size(Vec::len) < 8000);
}

#[test]
fn a_stale_or_foreign_hint_never_misleads() {
    let (mut table, other) = (filled(0..3000, 20), filled(1500..4500, 20));
    let keys: Vec<_> = (0..3000).map(|id| (key_of(id), Cell::new(0))).collect();
    let hinted = |(bytes, hint): &'_ (Vec<u8>, Cell<u64>), table: &Tested, prefetch: bool| {
        let key = Key::new(bytes).with_hint(hint);
        if prefetch {
            table.prefetch_record(key);
        }
        assert_eq!(
            table.find(key).map(|(at, _)| at),
            table.find(Key::new(bytes)).map(|(at, _)| at)
        );
    };
    keys.iter().for_each(|key| hinted(key, &table, true));
    keys.iter().for_each(|key| hinted(key, &other, false));
    (0..3000).filter(|id| id % 5 != 0).for_each(|id| assert!(delete(&mut table, &key_of(id))));
    keys.iter().for_each(|key| hinted(key, &table, false));
}
