//! The quick set of generated programs.

use std::ops::Range;
use std::sync::Mutex;

use carray_jit_generator::{Campaign, Oracle, Program, Tally, shrink, smallest};

/// Campaigns fork, which is safe only while no other thread of the test is compiling.
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

fn agree(oracle: Oracle, seeds: Range<u64>) -> Tally {
    let _turn = ONE_AT_A_TIME.lock();
    let (campaign, mut failures) = (Campaign::new(&[oracle]).expect("Ruby, or RUBY naming it"), Vec::new());
    let tally = campaign.run(seeds, |failure| failures.push(failure));
    let count = failures.len();
    if let Some(first) = failures.into_iter().next() {
        panic!("{count} programs failed. The first, shrunk:\n{}", shrink(&campaign, first, 300));
    }
    tally
}

#[test]
fn every_schedule_gives_the_scalar_builds_answer() {
    let tally = agree(Oracle::Builds, 0..150);
    assert!(tally.count("raised") >= 5 && tally.count("masked") >= 10, "{tally}");
}

/// Each has a triangular fold, whose finished lanes would load from the guard page.
#[test]
fn lanes_that_have_finished_a_fold_load_nothing() {
    for seed in [112_913, 117_472, 119_190] {
        assert_eq!(agree(Oracle::Builds, seed..seed + 1).count("accepted"), 1);
    }
}

#[test]
fn plain_ruby_gives_it() {
    let tally = agree(Oracle::Ruby, 1000..1200);
    assert!(tally.count("run by Ruby") >= 60, "{tally}");
}

#[test]
fn the_c_view_gives_it() {
    let tally = agree(Oracle::C, 2000..2050);
    assert!(tally.count("run as C") >= 40, "{tally}");
}

#[test]
fn most_programs_take_vectors_and_threads_and_all_compile_for_aarch64() {
    let tally = agree(Oracle::Targets, 3000..3060);
    assert!(tally.count("vectorised") >= 25 && tally.count("threaded") >= 25, "{tally}");
    assert!(["reduced", "replayed", "unrolled"].iter().all(|schedule| tally.count(schedule) > 0), "{tally}");
}

#[test]
fn a_program_shrinks_to_what_matters() {
    let divides = |program: &Program| program.to_string().contains(" / ");
    let large =
        (0..).map(Program::from_seed).find(|program| divides(program) && program.to_string().lines().count() > 40);
    let small = smallest(large.unwrap(), usize::MAX, divides).to_string();
    assert!(small.contains(" / ") && small.lines().count() < 12, "{small}");
}
