use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::*;

fn union_of(bytes: &[u8]) -> Result<Union, Corrupt> {
    let mut union = Union::default();
    union.include(Sketch::of(bytes).unwrap()).map(|()| union)
}

#[test]
fn registers_follow_a_model_in_both_layouts() {
    let mut rng = SmallRng::seed_from_u64(1);
    for (reach, highest, limit) in [(300, 3, 3000), (REGISTERS, 38, 3000), (REGISTERS, 51, 9000)] {
        let (mut bytes, mut model) = (Vec::new(), vec![0; REGISTERS]);
        for step in 0..3000 {
            let (index, value) = (rng.random_range(0..reach), rng.random_range(1..=highest));
            let rose = SketchMut::of(&mut bytes).raise(index, value, limit);
            assert_eq!(rose, Ok(model[index] < value));
            model[index] = model[index].max(value);
            if step % 300 == 299 {
                assert!(union_of(&bytes).unwrap().registers().eq(model.iter().copied()));
                let mut histogram = [0; 64];
                model.iter().for_each(|&value| histogram[usize::from(value)] += 1);
                assert_eq!(Sketch(&bytes).estimate(), Ok(estimate::of(&histogram)));
            }
        }
        assert_eq!(Sketch(&bytes).is_dense(), reach == REGISTERS);
    }
}

#[test]
fn damaged_runs_are_refused_and_left_alone() {
    let mut rng = SmallRng::seed_from_u64(2);
    let mut refusals = 0;
    for _ in 0..500 {
        let mut bytes = Vec::new();
        SketchMut::of(&mut bytes);
        bytes.truncate(HEADER);
        bytes.extend((0..rng.random_range(0..40)).map(|_| rng.random::<u8>()));
        assert_eq!(Sketch(&bytes).estimate().is_ok(), union_of(&bytes).is_ok());
        let (before, elements) = (bytes.clone(), rng.random::<[[u8; 4]; 3]>());
        if SketchMut::of(&mut bytes).add(elements.iter().map(|e| &e[..]), 50).is_err() {
            assert_eq!(bytes, before);
            refusals += 1;
        }
    }
    assert!(refusals > 50);
}

#[test]
fn a_merge_leaves_the_bytes_that_separate_raises_would() {
    let mut rng = SmallRng::seed_from_u64(3);
    for reach in [12, 60, 400, REGISTERS].repeat(10) {
        let (mut target, mut source) = (Vec::new(), Vec::new());
        for bytes in [&mut target, &mut source] {
            let mut sketch = SketchMut::of(bytes);
            for _ in 0..rng.random_range(0..reach.min(200)) {
                sketch.raise(rng.random_range(0..reach), rng.random_range(1..=2), 3000).unwrap();
            }
        }
        let (mut union, mut expected) = (union_of(&source).unwrap(), target.clone());
        union.include(Sketch(&target)).unwrap();
        let mut sketch = SketchMut::of(&mut expected);
        union.used().for_each(|(index, value)| _ = sketch.raise(index, value, 3000).unwrap());
        sketch.mark_stale();
        SketchMut::of(&mut target).absorb(&union, 3000);
        assert_eq!(target, expected);
    }
}
