//! Which database background work looks at next.

/// How many idle databases are passed for each step of work, at most.
const PASSED_PER_STEP: usize = 16;

/// Goes round the databases. The more there are, the longer a busy one keeps its turn, so that
/// passing the idle ones does not come to outweigh the work.
#[derive(Debug, Default)]
pub(super) struct Rota {
    db: usize,
    steps: usize,
}

impl Rota {
    pub fn db(&self) -> usize {
        self.db
    }

    /// Follows a look at [`Self::db`], which is one of `databases`.
    pub fn note_look(&mut self, found_work: bool, databases: usize) {
        self.steps += 1;
        if !found_work || self.steps * PASSED_PER_STEP >= databases {
            *self = Self { db: (self.db + 1) % databases, steps: 0 };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Rota;

    #[test]
    fn busy_databases_share_the_steps_however_many_are_idle() {
        for databases in [2, 16, 1000, 65_536] {
            let (mut rota, mut steps) = (Rota::default(), [0, 0]);
            for _ in 0..200_000 {
                let busy = [0, databases - 1].iter().position(|&db| db == rota.db());
                busy.inspect(|&busy| steps[busy] += 1);
                rota.note_look(busy.is_some(), databases);
            }
            assert!(steps.iter().all(|&steps| steps > 200_000 / 32), "{databases}: {steps:?}");
        }
    }
}
