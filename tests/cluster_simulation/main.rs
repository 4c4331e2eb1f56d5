//! Whole clusters in one thread, on a simulated network, clock and disk.
//!
//! Every run is seeded, and `rules` watches all of them. `CLUSTER_SEEDS=n` runs each scenario with
//! `n` seeds instead of its usual few, and `CLUSTER_SEED=n` with that one alone.

mod chaos;
mod codec;
mod commands;
mod failover;
mod membership;
mod node_file;
mod rules;
mod slots;
mod world;

fn seeds(usual: u64) -> impl Iterator<Item = u64> {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().expect(name));
    let seeds = match number("CLUSTER_SEED") {
        Some(seed) => seed..seed + 1,
        None => 0..number("CLUSTER_SEEDS").unwrap_or(usual),
    };
    seeds.inspect(|seed| println!("seed {seed}"))
}
