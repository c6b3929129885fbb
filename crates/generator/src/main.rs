//! Checks the programs of a range of seeds.

use std::collections::HashMap;
use std::error::Error;
use std::ops::Range;
use std::process::ExitCode;
use std::time::Instant;

use carray_jit_generator::{Campaign, Oracle, Program, shrink};

const USAGE: &str = "usage: generate FIRST[..END] [options]
  --oracles LIST   some of builds,c,ruby,targets (default: builds)
  --shrink N       try at most N smaller programs for each failure (default: 400)
  --report N       show at most N failures of each kind (default: 3)
  --listings       show the IR of each failure
  --show           print the programs, and run nothing";

struct Settings {
    seeds: Range<u64>,
    oracles: Vec<Oracle>,
    attempts: usize,
    most_reported: usize,
    lists: bool,
    only_shows: bool,
}

fn settings(mut words: impl Iterator<Item = String>) -> Result<Settings, Box<dyn Error>> {
    let range = words.next().ok_or("no seeds were given")?;
    let seeds = match range.split_once("..") {
        Some((first, end)) => first.parse()?..end.parse()?,
        None => range.parse()?..range.parse::<u64>()?.saturating_add(1),
    };
    let mut settings = Settings {
        seeds,
        oracles: vec![Oracle::Builds],
        attempts: 400,
        most_reported: 3,
        lists: false,
        only_shows: false,
    };
    while let Some(option) = words.next() {
        let mut value = || words.next().ok_or(format!("{option} needs a value"));
        match option.as_str() {
            "--oracles" => settings.oracles = value()?.split(',').map(str::parse).collect::<Result<_, _>>()?,
            "--shrink" => settings.attempts = value()?.parse()?,
            "--report" => settings.most_reported = value()?.parse()?,
            "--listings" => settings.lists = true,
            "--show" => settings.only_shows = true,
            _ => return Err(format!("there is no option {option}").into()),
        }
    }
    Ok(settings)
}

/// Answers whether every program agreed.
fn run(settings: &Settings) -> Result<bool, Box<dyn Error>> {
    if settings.only_shows {
        settings.seeds.clone().for_each(|seed| println!("# seed {seed}\n{}", Program::from_seed(seed)));
        return Ok(true);
    }
    let (campaign, started) = (Campaign::new(&settings.oracles)?, Instant::now());
    let mut seeds_by_kind: HashMap<String, Vec<u64>> = HashMap::new();
    let tally = campaign.run(settings.seeds.clone(), |failure| {
        let alike = seeds_by_kind.entry(failure.finding.category()).or_default();
        alike.push(failure.seed);
        if alike.len() <= settings.most_reported {
            let failure = shrink(&campaign, failure, settings.attempts);
            println!("{failure}{}", if settings.lists { failure.listings() } else { String::new() });
        }
    });
    for (kind, seeds) in &seeds_by_kind {
        println!("{} of `{kind}`, from the seeds {:?}", seeds.len(), &seeds[..seeds.len().min(20)]);
    }
    println!("{tally}, in {:.1} s", started.elapsed().as_secs_f64());
    Ok(seeds_by_kind.is_empty())
}

fn main() -> ExitCode {
    match settings(std::env::args().skip(1)).and_then(|settings| run(&settings)) {
        Ok(agreed) => ExitCode::from(u8::from(!agreed)),
        Err(error) => {
            eprintln!("generate: {error}\n{USAGE}");
            ExitCode::from(2)
        }
    }
}
