use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::*;

fn noise(rng: &mut SmallRng, len: usize) -> Vec<u8> {
    let mut bytes = vec![[0, 0xff][rng.random_range(0..2)]; len];
    if rng.random_bool(0.7) {
        rng.fill(&mut bytes[..]);
    }
    bytes
}

/// Mostly near the edge of a page.
fn place(rng: &mut SmallRng, pages: usize) -> usize {
    let spread = [10, 10, 300, PAGE][rng.random_range(0..4)];
    (rng.random_range(0..=pages) * PAGE + rng.random_range(0..2 * spread)).saturating_sub(spread)
}

fn write_model(model: &mut Vec<u8>, offset: usize, bytes: &[u8]) {
    model.resize(model.len().max(offset + bytes.len()), 0);
    model[offset..offset + bytes.len()].copy_from_slice(bytes);
}

fn model_bit(model: &[u8], offset: usize) -> bool {
    model.get(offset / 8).is_some_and(|byte| byte >> (7 - offset % 8) & 1 == 1)
}

/// A string of any form, and its bytes.
fn sample(rng: &mut SmallRng, pages: usize) -> (Str, Vec<u8>) {
    let len = place(rng, pages) * rng.random_range(0..2);
    let mut model = noise(rng, len);
    let mut text = match rng.random() {
        true => Str::Whole(model.clone()),
        false => Str::Shared(Box::new(model.clone().into())),
    };
    for _ in 0..rng.random_range(0..3) {
        let (offset, len) = (place(rng, pages), place(rng, 1));
        let bytes = noise(rng, len);
        text.write(offset, &bytes);
        write_model(&mut model, offset, &bytes);
    }
    (text, model)
}

#[test]
fn edits_match_a_vector_and_leave_clones_and_replies_alone() {
    let rng = &mut SmallRng::seed_from_u64(1);
    for round in 0..60 {
        // The last rounds reach a second group of pages.
        let pages = if round < 57 { round % 8 } else { 140 };
        let (mut text, mut model) = sample(rng, pages.min(8));
        let (mut clones, mut replies) = (Vec::new(), Vec::new());
        for step in 0..20 {
            let len =
                if rng.random() { rng.random_range(0..20) } else { place(rng, pages / 4 % 3) };
            let offset = if rng.random() { model.len() } else { place(rng, pages) };
            let bytes = noise(rng, len);
            text.write(offset, &bytes);
            write_model(&mut model, offset, &bytes);
            assert!(text.content().equals(&model));
            match &text {
                _ if step % 7 == 0 => clones.push((text.clone(), model.clone())),
                Str::Paged(paged) if step % 5 == 0 => {
                    let range = offset / 2..offset + len;
                    replies
                        .push((Vec::from_iter(paged.share(range.clone())), model[range].to_vec()));
                }
                _ => {}
            }
        }
        assert!(clones.iter().all(|(clone, bytes)| clone.content().contiguous() == *bytes));
        assert!(replies.iter().all(|(pieces, bytes)| pieces.concat() == *bytes));
        assert_eq!(text.content().digest(), Content::Flat(&model).digest());
    }
}

#[test]
fn a_string_that_was_read_whole_takes_appends_in_place_while_it_has_room_and_one_owner() {
    let (mut model, mut buffer) = (vec![1; 100_000], Vec::with_capacity(114_688));
    buffer.extend(&model);
    let mut text = Str::Shared(Box::new(buffer.into()));
    let mut append = |text: &mut Str, len| {
        text.append(&vec![2; len]);
        model.extend(vec![2; len]);
        assert!(text.content().equals(&model));
        matches!(text, Str::Shared(_))
    };
    assert!(append(&mut text, 8) && append(&mut text, 14_000));
    let mut clone = text.clone();
    clone.append(b"x");
    assert_eq!([text.content().len(), clone.content().len()], [114_008, 114_009]);
    assert!(!append(&mut text, 1000));
}

#[test]
fn a_long_string_is_edited_in_its_buffer_unless_that_is_shared() {
    let rng = &mut SmallRng::seed_from_u64(5);
    let mut model = vec![0; LONGEST_COPIED + 5000];
    rng.fill(&mut model[..]);
    let mut text = Str::Shared(Box::new(model.clone().into()));
    let address = |text: &Str| text.content().chunks().next().unwrap().as_ptr();
    let buffer = address(&text);
    let mut write = |text: &mut Str, offset, bytes: &[u8]| {
        text.write(offset, bytes);
        write_model(&mut model, offset, bytes);
        assert!(text.content().equals(&model));
        model.clone()
    };
    let before = write(&mut text, 1, b"first");
    assert_eq!(address(&text), buffer);

    let Str::Paged(clone) = text.clone() else { panic!("it is not paged") };
    let reply = Vec::from_iter(clone.share(3..before.len()));
    write(&mut text, 0, &[0; 9]);
    for _ in 0..40 {
        let (offset, len) = (place(rng, 76), place(rng, 2));
        write(&mut text, offset, &noise(rng, len));
    }
    assert_ne!(address(&text), buffer);
    assert!(Content::Paged(&clone).equals(&before) && reply.concat() == before[3..]);

    drop((clone, reply));
    let len = (0..76).map(|page| write(&mut text, page * PAGE + 20, b"x").len()).max().unwrap();
    assert_eq!(address(&text), buffer);
    assert!(text.view().heap_size() < len + 3 * PAGE);
}

#[test]
fn bit_reads_and_writes_match_a_vector() {
    let rng = &mut SmallRng::seed_from_u64(2);
    for round in 0..40 {
        let (mut text, mut model) = sample(rng, round % 8);
        for _ in 0..20 {
            let offset = place(rng, round % 8) * 8 + rng.random_range(0..8);
            let (field, value) = (Field { offset, width: rng.random_range(1..=64) }, rng.random());
            let bits = offset..offset + field.width as usize;
            let old = bits.clone().fold(0, |old, bit| old << 1 | u64::from(model_bit(&model, bit)));
            assert_eq!(text.content().field(field), old);
            text.set_field(field, value);
            for (place, bit) in bits.rev().enumerate() {
                let others = model.get(bit / 8).map_or(0, |byte| byte & !(0x80 >> (bit % 8)));
                let byte = others | ((value >> place) as u8 & 1) << (7 - bit % 8);
                write_model(&mut model, bit / 8, &[byte]);
            }
            let first = model_bit(&model, offset);
            assert_eq!(text.set_bit(offset, !first), first);
            model[offset / 8] ^= 0x80 >> (offset % 8);
        }
        assert!(text.content().equals(&model));

        for longest in [5, 20, 20, 5000, 5000, 20 * PAGE] {
            let start = (place(rng, round % 8) * 8 + rng.random_range(0..8)).min(model.len() * 8);
            let bits = start..(start + rng.random_range(0..longest)).min(model.len() * 8);
            let ones = bits.clone().filter(|&bit| model_bit(&model, bit)).count();
            assert_eq!(text.content().count_ones(bits.clone()), ones);
            for wanted in [false, true] {
                let first = bits.clone().find(|&bit| model_bit(&model, bit) == wanted);
                assert_eq!(text.content().find_bit(wanted, bits.clone()), first);
            }
        }
    }
}

#[test]
fn operations_match_their_definitions() {
    use BitOp::*;
    let rng = &mut SmallRng::seed_from_u64(3);
    for round in 0..64 {
        let op = [And, Or, Xor, Not, Diff, Diff1, AndOr, One][round % 8];
        let count = if op == Not { 1 } else { rng.random_range(2..5) };
        let samples = Vec::from_iter((0..count).map(|_| sample(rng, round / 8)));
        let mut result = op.apply(&Vec::from_iter(samples.iter().map(|(text, _)| text.content())));
        let len = samples.iter().map(|(_, model)| model.len()).max().unwrap();
        assert_eq!(result.content().len(), len);

        // What lies past the end must be zeros too.
        result.grow_to(len + 2);
        for bit in (0..len * 8).step_by(101).chain(len.saturating_sub(1) * 8..(len + 2) * 8) {
            let first = model_bit(&samples[0].1, bit);
            let ones = samples.iter().filter(|(_, model)| model_bit(model, bit)).count();
            let expected = match op {
                And => ones == count,
                Or => ones > 0,
                Xor => ones % 2 == 1,
                Not => !first && bit < len * 8,
                Diff => first && ones == 1,
                Diff1 => !first && ones > 0,
                AndOr => first && ones > 1,
                One => ones == 1,
            };
            assert_eq!(result.content().bit(bit), expected, "{op:?} at bit {bit}");
        }
    }
}

#[test]
fn memory_follows_what_was_written() {
    let mut sparse = Str::empty();
    sparse.set_bit(u32::MAX as usize, true);
    assert!(sparse.view().heap_size() < 20_000);
    assert!(BitOp::Or.apply(&[sparse.content(); 2]).view().heap_size() < 20_000);

    let mut dense = Str::empty();
    (0..4096).for_each(|_| dense.append(&[1; 4096]));
    assert!((16 << 20..(16 << 20) * 101 / 100).contains(&dense.view().heap_size()));
    assert!(size_of::<Str>() <= 32);
}

#[test]
fn the_subsequence_is_common_and_longest() {
    let rng = &mut SmallRng::seed_from_u64(4);
    for round in 0..200 {
        let [a, b] = [(); 2].map(|()| {
            Vec::from_iter((0..rng.random_range(0..200)).map(|_| rng.random_range(0..=round)))
        });
        let mut lengths = vec![0; b.len() + 1];
        for byte in &a {
            let above = lengths.clone();
            for (j, other) in b.iter().enumerate() {
                lengths[j + 1] =
                    (above[j] + usize::from(byte == other)).max(above[j + 1]).max(lengths[j]);
            }
        }
        let runs = subsequence::longest(&a, &b).unwrap();
        assert_eq!(runs.iter().map(|run| run.len).sum::<usize>(), lengths[b.len()]);
        let mut ends = [a.len(), b.len()];
        for subsequence::Run { starts, len } in runs {
            assert_eq!(a[starts[0]..ends[0]][..len], b[starts[1]..ends[1]][..len]);
            ends = starts;
        }
    }
}
