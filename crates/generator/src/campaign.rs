//! Checks programs in batches, each in a process of its own.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::io;
use std::ops::Range;

use crate::isolate::isolated;
use crate::oracles::{self, Finding, Oracle, Ruby, Verdict};
use crate::program::Program;

const BATCH: usize = 25;
/// Far more than any program needs, even under an emulator.
const SECONDS_EACH: u32 = 20;
/// Between the fields of a verdict, and between verdicts, on their way from a child.
const FIELD: &str = "\u{1f}";
const RECORD: &str = "\u{1e}";

/// A set of oracles, ready to check programs.
pub struct Campaign {
    oracles: Vec<Oracle>,
    ruby: RefCell<Option<Ruby>>,
}

/// A program that an oracle disagrees about. `Display` shows all that is needed to reproduce it.
#[derive(Clone, Debug)]
pub struct Failure {
    pub seed: u64,
    pub program: Program,
    pub finding: Finding,
}

/// How many programs reached each thing.
#[derive(Debug, Default)]
pub struct Tally(BTreeMap<String, usize>);

impl Campaign {
    /// Starts `ruby`, or the program that `RUBY` names, if that oracle is wanted.
    pub fn new(oracles: &[Oracle]) -> io::Result<Campaign> {
        let ruby = oracles.contains(&Oracle::Ruby).then(Ruby::start).transpose()?;
        Ok(Campaign { oracles: oracles.into(), ruby: ruby.into() })
    }

    /// Checks the program of each seed, and hands over those that fail.
    pub fn run(&self, seeds: Range<u64>, mut failed: impl FnMut(Failure)) -> Tally {
        let mut tally = Tally::default();
        for first in seeds.clone().step_by(BATCH) {
            let programs: Vec<_> = (first..seeds.end).take(BATCH).map(Program::from_seed).collect();
            let verdicts = self.check(&programs, &self.oracles);
            for ((seed, program), Verdict { finding, marks }) in (first..).zip(programs).zip(verdicts) {
                let failure = finding.as_ref().map(|finding| format!("failed ({})", finding.kind));
                marks.into_iter().chain(failure).for_each(|mark| *tally.0.entry(mark).or_default() += 1);
                finding.into_iter().for_each(|finding| failed(Failure { seed, program: program.clone(), finding }));
            }
        }
        tally
    }

    /// What a program shows, if that is of the same kind as `like`.
    pub(crate) fn finds(&self, program: &Program, like: &Finding) -> Option<Finding> {
        let oracles = match like.kind.as_str() {
            "crash" => self.oracles.clone(),
            kind => kind.parse().into_iter().collect(),
        };
        let finding = self.check(std::slice::from_ref(program), &oracles).pop()?.finding?;
        (finding.category() == like.category()).then_some(finding)
    }

    fn check(&self, programs: &[Program], oracles: &[Oracle]) -> Vec<Verdict> {
        let check = || oracles::check(programs, oracles, self.ruby.borrow().as_ref());
        let seconds = SECONDS_EACH + 2 * programs.len() as u32;
        let ending = match isolated(seconds, || check().iter().map(encode).collect()) {
            Ok(text) => return text.split_terminator(RECORD).map(decode).collect(),
            Err(ending) => ending,
        };
        // Ruby may have been left in the middle of a reply.
        self.ruby.replace_with(|ruby| ruby.as_ref().map(|_| Ruby::start().expect("a Ruby that started before")));
        match programs {
            [_] => vec![Verdict::found("crash", ending)],
            _ => programs.chunks(1).flat_map(|program| self.check(program, oracles)).collect(),
        }
    }
}

fn encode(Verdict { finding, marks }: &Verdict) -> String {
    let finding: String = finding.iter().flat_map(|finding| [FIELD, &finding.kind, FIELD, &finding.detail]).collect();
    marks.join(",") + &finding + RECORD
}

fn decode(text: &str) -> Verdict {
    let mut fields = text.split(FIELD).map(String::from);
    let marks = fields.next().unwrap_or_default().split_terminator(',').map(String::from).collect();
    Verdict { marks, finding: fields.next().zip(fields.next()).map(|(kind, detail)| Finding { kind, detail }) }
}

impl Finding {
    /// What findings of one cause are likely to share: the kind, and a message's words without its names and numbers.
    pub fn category(&self) -> String {
        let is_difference = self.detail.contains("where the scalar build has");
        let prose = self.detail.split('`').step_by(2).filter(|_| !is_difference).flat_map(str::split_whitespace);
        let words = prose.filter(|word| word.bytes().all(|byte| byte.is_ascii_lowercase()));
        words.take(16).fold(self.kind.clone(), |category, word| category + " " + word)
    }
}

impl Failure {
    /// The IR and the explanation of each build.
    pub fn listings(&self) -> String {
        isolated(SECONDS_EACH, || oracles::listings(&self.program)).unwrap_or_else(|ending| ending)
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "# seed {} ({}): {}\n{}", self.seed, self.finding.kind, self.finding.detail, self.program)
    }
}

impl Tally {
    pub fn count(&self, mark: &str) -> usize {
        self.0.get(mark).copied().unwrap_or(0)
    }
}

impl Display for Tally {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.0.iter().map(|(mark, count)| format!("{count} {mark}")).collect::<Vec<_>>().join(", "))
    }
}
