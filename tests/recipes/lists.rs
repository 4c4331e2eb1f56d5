//! Stacks and queues.

use crate::support::process::wait_until;
use crate::{CLIENTS, Lines, connect, sorted, start, together};

const JOBS: usize = 200;
/// Half of the clients produce and half consume.
const PRODUCERS: usize = CLIENTS / 2;

#[test]
fn stack_and_queue() {
    let (_server, db) = &mut start();
    for item in ["a", "b", "c"] {
        db.run(&format!("LPUSH stack {item}"));
        db.run(&format!("LPUSH queue {item}"));
    }
    assert_eq!(std::iter::from_fn(|| db.text("LPOP stack")).collect::<String>(), "cba");
    assert_eq!(std::iter::from_fn(|| db.text("RPOP queue")).collect::<String>(), "abc");
}

#[test]
fn blocking_queue() {
    let (server, db) = &mut start();
    let taken = together(server, |client, db| {
        if client < PRODUCERS {
            (0..JOBS).for_each(|job| db.run(&format!("LPUSH jobs {}", client * JOBS + job)));
            return Vec::new();
        }
        (0..JOBS).map(|_| db.ask::<(String, usize)>("BRPOP urgent jobs 60").1).collect()
    });
    for jobs in &taken {
        let from = |producer| jobs.iter().filter(move |job| *job / JOBS == producer);
        assert!((0..PRODUCERS).all(|producer| from(producer).is_sorted()));
    }
    assert_eq!(sorted(taken.concat()), sorted(0..PRODUCERS * JOBS));
    assert_eq!(db.text("BRPOP urgent jobs 0.01"), None);
}

#[test]
fn reliable_queue() {
    let (server, db) = &mut start();
    (0..JOBS).for_each(|job| db.run(&format!("LPUSH jobs {job}")));
    // Odd workers die with their third job in hand.
    let mut done = together(server, |worker, db| {
        let mut done = Vec::new();
        let take = format!("LMOVE jobs working:{worker} RIGHT LEFT");
        while let Some(job) = db.ask::<Option<usize>>(&take) {
            if worker % 2 == 1 && done.len() == 2 {
                break;
            }
            done.push(job);
            assert_eq!(db.int(&format!("LREM working:{worker} 1 {job}")), 1);
        }
        done
    })
    .concat();
    // And one dies for certain, after waiting for its job.
    let mut doomed = connect(server);
    std::thread::scope(|scope| {
        scope.spawn(move || doomed.run(&format!("BLMOVE jobs working:{CLIENTS} RIGHT LEFT 60")));
        wait_until("a waiting worker", || db.text("INFO").unwrap().contains("blocked_clients:1"));
        db.run(&format!("LPUSH jobs {JOBS}"));
    });
    assert_eq!(db.int("LLEN jobs"), 0);
    for worker in 0..=CLIENTS {
        while db.text(&format!("LMOVE working:{worker} jobs LEFT RIGHT")).is_some() {}
    }
    done.extend(db.ask::<Vec<usize>>("LRANGE jobs 0 -1"));
    assert_eq!(sorted(done), sorted(0..=JOBS));
}

#[test]
fn circular_list() {
    let (server, db) = &mut start();
    db.run("RPUSH sites a b c");
    let next = "LMOVE sites sites LEFT RIGHT";
    let visits = together(server, |_, db| [(); 30].map(|()| db.text(next).unwrap())).concat();
    assert_eq!(sorted(visits), ["a", "b", "c"].map(|site| [site; 10 * CLIENTS]).concat());
    assert_eq!(db.list("LRANGE sites 0 -1"), ["a", "b", "c"]);
}

#[test]
fn latest_items() {
    let (server, db) = &mut start();
    let post = |item| format!("LPUSH latest {item}; LTRIM latest 0 99");
    together(server, |_, db| {
        for _ in 0..50 {
            db.atomically::<()>(&post(0));
            assert!(db.int("LLEN latest") <= 100);
        }
    });
    (1..=3).for_each(|item| db.atomically(&post(item)));
    assert_eq!(db.list("LRANGE latest 0 3"), ["3", "2", "1", "0"]);
    assert_eq!(db.int("LLEN latest"), 100);
}

#[test]
fn a_list_signals_changes_to_a_set() {
    let (server, _) = &start();
    let mut seen = together(server, |client, db| {
        let mut seen = Vec::new();
        if client > 0 {
            for item in client * JOBS..(client + 1) * JOBS {
                db.atomically::<()>(&format!(
                    "SADD pending {item}; LPUSH signal x; LTRIM signal 0 0"
                ));
            }
            return seen;
        }
        while seen.len() < (CLIENTS - 1) * JOBS {
            assert_eq!(db.list("BRPOP signal 60"), ["signal", "x"], "a change was not signalled");
            seen.extend(std::iter::from_fn(|| db.ask::<Option<usize>>("SPOP pending")));
        }
        seen
    });
    assert_eq!(sorted(seen.swap_remove(0)), sorted(JOBS..CLIENTS * JOBS));
}
