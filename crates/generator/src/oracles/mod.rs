//! The ways to run a program, and their comparison with the scalar build.

mod c;
mod planned;
mod ruby;

use std::str::FromStr;

use carray_jit::{Effort, Error, Kernel, NoHost, Options, Origin};
use planned::Planned;
pub use ruby::Ruby;

use crate::case::{Case, Outcome};
use crate::program::Program;

const SCALAR: Options = Options { effort: Effort::Scalar, vector_bits: 128, threads: 1 };
const REFUSED: &str = "CArray::JIT::Unsupported";

/// Something that the scalar build is checked against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Oracle {
    /// Vectors of each width, on one to three threads.
    Builds,
    /// The C view, built by `cc`.
    C,
    /// The block run by `ruby`, where Ruby has an answer.
    Ruby,
    /// The program has to verify and compile for aarch64, on Linux and macOS.
    Targets,
}

impl Oracle {
    pub const ALL: [Oracle; 4] = [Oracle::Builds, Oracle::C, Oracle::Ruby, Oracle::Targets];

    pub fn name(self) -> &'static str {
        ["builds", "c", "ruby", "targets"][self as usize]
    }
}

impl FromStr for Oracle {
    type Err = String;

    fn from_str(name: &str) -> Result<Oracle, String> {
        Oracle::ALL
            .into_iter()
            .find(|oracle| oracle.name() == name)
            .ok_or_else(|| format!("no oracle is called {name}"))
    }
}

/// Something wrong with a program's results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The name of the oracle that disagrees; or `scalar` if that build fails, `refusal`, or `crash`.
    pub kind: String,
    pub detail: String,
}

/// What checking one program showed.
#[derive(Clone, Debug, Default)]
pub struct Verdict {
    pub finding: Option<Finding>,
    /// What it reached, in words such as `raised` and `vectorised`.
    pub marks: Vec<String>,
}

impl Verdict {
    pub fn found(kind: &str, detail: String) -> Verdict {
        Verdict { finding: Some(Finding { kind: kind.into(), detail }), marks: Vec::new() }
    }
}

/// A program whose scalar build has run.
struct Trial {
    case: Case,
    kernel: Kernel,
    expected: Outcome,
    verdict: Verdict,
}

/// Checks programs against oracles. Needs a large stack.
pub fn check(programs: &[Program], oracles: &[Oracle], ruby: Option<&Ruby>) -> Vec<Verdict> {
    let mut trials: Vec<_> = programs.iter().map(Trial::new).collect();
    for &oracle in oracles {
        let open = trials.iter_mut().flatten().filter(|trial| trial.verdict.finding.is_none());
        match oracle {
            Oracle::Builds => open.for_each(Trial::check_builds),
            Oracle::C => c::check(open.collect()),
            Oracle::Ruby => open.for_each(|trial| ruby.expect("a running Ruby").check(trial)),
            Oracle::Targets => open.for_each(Trial::check_targets),
        }
    }
    trials.into_iter().map(|trial| trial.map_or_else(|verdict| verdict, |trial| trial.verdict)).collect()
}

/// The explanation and the IR of each build of a program. Needs a large stack.
pub fn listings(program: &Program) -> String {
    let Ok(mut case) = Case::new(program) else { return String::new() };
    let mut text = format!("; from the frontend\n{}", case.kernel.function);
    for effort in [Effort::Scalar, Effort::Full, Effort::Natural] {
        if let Ok(Some(planned)) = Planned::new(&mut case, effort) {
            text += &format!("\n; {effort:?}, at 128 bits\n{}", planned.listing());
        }
    }
    text
}

fn run(case: &mut Case, kernel: &Kernel, options: Options) -> Result<Outcome, String> {
    // SAFETY: every cell of each operand lies within its block, and no program uses a pointer.
    case.run(|arguments, operands| match unsafe { kernel.run_raw(arguments, operands, options, &NoHost) } {
        Ok(_) => Ok(None),
        Err(Error::Failed(failure)) => Ok(Some(failure.class().exception_name().into())),
        Err(Error::Refused(_)) => Ok(Some(REFUSED.into())),
        Err(error) => Err(error.to_string()),
    })
}

impl Trial {
    fn new(program: &Program) -> Result<Trial, Verdict> {
        let mut case = Case::new(program).map_err(|refusal| Verdict::found("refusal", refusal.reason))?;
        let origin = Origin { place: "generated.rb:1".into(), source: program.block.block_text() };
        let kernel = Kernel::new(case.kernel.function.clone(), origin)
            .map_err(|error| Verdict::found("scalar", error.to_string()))?;
        let expected = run(&mut case, &kernel, SCALAR).map_err(|error| Verdict::found("scalar", error))?;
        let mut trial = Trial { case, kernel, expected, verdict: Verdict::default() };
        trial.mark("accepted", true);
        trial.mark("raised", trial.expected.exception.is_some());
        trial.mark("masked", trial.case.kernel.masked);
        Ok(trial)
    }

    fn mark(&mut self, mark: &str, applies: bool) {
        self.verdict.marks.extend(applies.then(|| mark.into()));
    }

    fn report(&mut self, oracle: Oracle, detail: String) {
        self.verdict.finding.get_or_insert(Finding { kind: oracle.name().into(), detail });
    }

    fn compare(&mut self, oracle: Oracle, who: &str, got: Result<Outcome, String>) {
        if let Some(difference) = got.map_or_else(Some, |got| self.case.difference(&self.expected, &got)) {
            self.report(oracle, format!("in {who}, {difference}"));
        }
    }

    /// Whether the call is just its loops, so that C and plain Ruby can stand for it.
    fn is_plain_call(&self) -> bool {
        !self.case.may_need_copies() && self.expected.exception.as_deref() != Some(REFUSED)
    }

    fn check_builds(&mut self) {
        // Compiling is what costs, so the natural build takes one width, and each build runs on several threads.
        let natural_bits = if self.kernel.origin().source.len().is_multiple_of(2) { 128 } else { 256 };
        let builds = [(Effort::Full, 128), (Effort::Full, 256), (Effort::Natural, natural_bits)];
        for ((effort, vector_bits), threads) in
            builds.into_iter().flat_map(|build| [1, 2, 3].map(|threads| (build, threads)))
        {
            let got = run(&mut self.case, &self.kernel, Options { effort, vector_bits, threads });
            self.compare(
                Oracle::Builds,
                &format!("the {effort:?} build at {vector_bits} bits on {threads} threads"),
                got,
            );
        }
    }
}
