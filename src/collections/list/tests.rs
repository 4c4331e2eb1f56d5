use std::collections::{HashSet, VecDeque};

use rand::prelude::*;

use super::*;
use crate::collections::value::{SmallLimit, View};

type Model = VecDeque<Vec<u8>>;

const ENDS: [End; 2] = [End::Front, End::Back];

fn limits(list: i32) -> Limits {
    let small = SmallLimit { entries: 0, item_len: 0 };
    Limits { hash: small, set: small, intset_entries: 0, sorted_set: small, list }
}

fn pages(list: &List) -> Vec<&Page> {
    let List::Large(paged) = list else { panic!("the list is not large") };
    paged.groups().flatten().collect()
}

fn built(end: End, count: usize, mut len: impl FnMut() -> usize) -> List {
    let (mut list, bytes) = (List::empty(), [7; 1000]);
    (0..count).for_each(|_| list.push(end, &bytes[..len()], &limits(-2)));
    list
}

fn assert_same(list: &List, model: &Model) {
    assert_eq!(list.len(), model.len());
    assert!(list.view().iter().eq(model));
    if let List::Large(paged) = list {
        assert_eq!(paged.used(), model.iter().map(|element| cost(element)).sum());
        assert!(paged.groups().all(|group| (1..=8).contains(&group.len())));
        for page in pages(list) {
            assert!(page.len() == 1 || (page.len() > 1 && !page.items().any(sizing::is_huge)));
        }
    }
}

fn edit(list: &mut List, model: &mut Model, element: Vec<u8>, rng: &mut SmallRng, limits: &Limits) {
    let (end, len) = (*ENDS.choose(rng).unwrap(), model.len());
    match rng.random_range(0..100) {
        0..25 => {
            let index = rng.random_range(0..=len);
            list.insert(index, &element, limits);
            model.insert(index, element);
        }
        25..45 if len > 0 => {
            let index = rng.random_range(0..len);
            list.set(index, &element, limits);
            model[index] = element;
        }
        45..50 => {
            let most = *[1, 1, 2, 5].choose(rng).unwrap();
            remove(list, model, &element, end, most, limits);
        }
        50..60 => {
            let count = rng.random_range(0..=len.min(3));
            list.discard(end, count, limits);
            (0..count).for_each(|_| drop(end.pop(model)));
        }
        _ => {
            list.push(end, &element, limits);
            end.push(model, element);
        }
    }
}

fn remove(
    list: &mut List,
    model: &mut Model,
    needle: &[u8],
    end: End,
    most: usize,
    limits: &Limits,
) {
    let mut expected: Vec<_> =
        end.indexes(model.len()).filter(|&index| model[index] == needle).take(most).collect();
    let mut found = Vec::new();
    list.view().find(needle, end, usize::MAX, |index| {
        found.push(index);
        found.len() < most
    });
    assert_eq!(found, expected);
    assert_eq!(list.remove(needle, end, most, limits), expected.len());
    expected.sort_unstable();
    expected.into_iter().rev().for_each(|index| drop(model.remove(index)));
}

#[test]
fn edits_match_a_deque_and_spare_clones() {
    let cases: [(i32, usize, &[usize]); 6] = [
        (-2, 60, &[0, 1, 9]),
        (-1, 500, &[0, 1, 9, 30]),
        (4, 12, &[0, 3, 300, 9000]),
        (-5, 100, &[5, 239, 240, 3840, 20_000]),
        (-2, 900, &[0, 20, 700, 1000, 3000]),
        (-2, 300, &[1, 100, 5000, 8183, 8184, 70_000]),
    ];
    let mut rng = SmallRng::seed_from_u64(1);
    for (limit, peak, lengths) in cases {
        let limits = limits(limit);
        let (mut list, mut model) = (List::empty(), Model::new());
        for _ in 0..(1000 / peak).clamp(2, 20) {
            let mut frozen = (list.clone(), model.clone());
            while model.len() < peak {
                let element = vec![rng.random_range(0..3); *lengths.choose(&mut rng).unwrap()];
                edit(&mut list, &mut model, element, &mut rng, &limits);
                let (view, start) = (list.view(), rng.random_range(0..=model.len()));
                let range = start..model.len().min(start + rng.random_range(0..30));
                assert_eq!(view.get(start), model.get(start).map(Vec::as_slice));
                assert_eq!(view.peek(End::Back), model.back().map(Vec::as_slice));
                assert!(view.range(range.clone()).rev().eq(model.range(range).rev()));
                if rng.random_ratio(1, 50) {
                    assert_same(&list, &model);
                    assert_same(&frozen.0, &frozen.1);
                    frozen = (list.clone(), model.clone());
                }
            }
            while let Some(needle) = model.get(model.len() / 2).cloned() {
                let end = *ENDS.choose(&mut rng).unwrap();
                if rng.random_ratio(3, 4) {
                    remove(&mut list, &mut model, &needle, end, usize::MAX, &limits);
                } else {
                    let count = rng.random_range(1..=model.len().div_ceil(2));
                    list.discard(end, count, &limits);
                    (0..count).for_each(|_| drop(end.pop(&mut model)));
                }
                assert_same(&list, &model);
            }
            assert_same(&frozen.0, &frozen.1);
        }
    }
}

#[test]
fn a_queue_keeps_its_order_and_its_size() {
    for (from, to) in [(End::Back, End::Front), (End::Front, End::Back)] {
        for len in [100, 420, 2000] {
            let element = |number: usize| format!("{number:032}").into_bytes();
            let (mut list, limits) = (List::empty(), limits(-2));
            for number in 0..len + 3000 {
                list.push(to, &element(number), &limits);
                if let Some(oldest) = number.checked_sub(len) {
                    assert_eq!(list.view().peek(from).unwrap(), element(oldest));
                    list.discard(from, 1, &limits);
                    assert!(list.view().heap_size() < len * 33 * 5 / 2);
                }
            }
        }
    }
}

#[test]
fn pages_fill_their_allocations() {
    let mut rng = SmallRng::seed_from_u64(2);
    for end in ENDS {
        for lengths in [32..=32, 100..=100, 299..=299, 508..=508, 813..=813, 1000..=1000, 8..=1000]
        {
            let list = built(end, 2_000_000 / lengths.end(), || rng.random_range(lengths.clone()));
            let mut pages = pages(&list);
            if end == End::Back {
                pages.reverse();
            }
            // The newest page is still filling, and the oldest were sized for a short list.
            let settled = &pages[1..pages.len() / 4];
            assert!(settled.iter().all(|page| page::snug(page.capacity()) == page.capacity()));
            let capacity: usize = settled.iter().map(|page| page.capacity()).sum();
            let unused = capacity - settled.iter().map(|page| page.used()).sum::<usize>();
            assert!(unused * 128 < capacity, "{lengths:?}: {unused} of {capacity}");
        }
    }
}

#[test]
fn memory_follows_edits_in_the_middle() {
    let mut rng = SmallRng::seed_from_u64(3);
    let mut list = built(End::Back, 10_000, || if rng.random_ratio(1, 20) { 99 } else { 100 });
    list.remove(&[7; 100], End::Front, usize::MAX, &limits(-2));
    assert!(pages(&list).len() <= 16, "{}", pages(&list).len());
    for _ in 0..2000 {
        assert!(list.view().heap_size() < list.len() * 140);
        list.insert(rng.random_range(0..list.len()), &[1; 99], &limits(-2));
    }
}

#[test]
fn a_write_copies_one_page_and_no_huge_neighbour() {
    let limits = limits(-2);
    let mut list = built(End::Back, 5000, || 100);
    list.insert(2000, &[1; 100_000], &limits);
    list.push(End::Back, &[2; 100_000], &limits);
    let address = |page: &&Page| page.items().parts().1.as_ptr();
    let edits: [&dyn Fn(&mut List); 5] = [
        &|list| list.set(1999, b"x", &limits),
        &|list| list.insert(2000, b"x", &limits),
        &|list| list.insert(2001, b"x", &limits),
        &|list| list.push(End::Back, b"x", &limits),
        &|list| list.push(End::Front, b"x", &limits),
    ];
    let shared: HashSet<_> = pages(&list).iter().map(address).collect();
    for edit in edits {
        let mut copy = list.clone();
        edit(&mut copy);
        let mut copied = pages(&copy);
        copied.retain(|page| !shared.contains(&address(page)));
        assert_eq!(copied.len(), 1);
        assert!(copied[0].used() < 60_000);
    }
}

#[test]
fn appending_runs_ends_as_pushing_does() {
    let cases: [(i32, usize, &[usize]); 5] = [
        (-2, 12, &[0, 1, 9]),
        (-1, 60, &[14]),
        (-5, 900, &[0, 14, 14, 30]),
        (5, 2, &[3, 300]),
        (-2, 12, &[1, 100, 239, 240, 5000, 8184]),
    ];
    let mut rng = SmallRng::seed_from_u64(7);
    for (setting, most, lens) in cases {
        let (mut appended, mut pushed, mut model) = (List::empty(), List::empty(), Model::new());
        for _ in 0..40 {
            let mut draft = crate::collections::draft::Draft::default();
            for _ in 0..rng.random_range(1..=most) {
                let element = vec![rng.random(); *lens.choose(&mut rng).unwrap()];
                draft.push(&element);
                pushed.push(End::Back, &element, &limits(setting));
                model.push_back(element);
            }
            appended.append(draft.items(), &limits(setting));
            assert_eq!(std::mem::discriminant(&appended), std::mem::discriminant(&pushed));
        }
        assert_same(&appended, &model);
        assert!(appended.view().heap_size() <= pushed.view().heap_size() * 11 / 10);
    }
}
