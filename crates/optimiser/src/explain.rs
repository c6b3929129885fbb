//! What became of each loop, in the block's own names.

use std::fmt;
use std::sync::Arc;

use carray_jit_ir::Site;

use crate::notes::{Note, Notes, Role};
use crate::study::Survey;

/// Why a loop's passes cannot be reordered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// Only its condition ends it.
    Uncounted,
    LeavesEarly,
    /// A local, by name.
    Carries(Option<Arc<str>>),
    /// An array, by name, and where it is touched.
    Recurrence(String, Option<Arc<Site>>),
    Overlap(String, String),
    Ordered(Option<Arc<Site>>),
    Pointer(Option<Arc<Site>>),
}

/// Why a loop has no vectors.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Dependent(Obstacle),
    /// Its passes are independent, but hold something that has no vector form.
    NoVectorForm(&'static str),
    /// Another loop, or one lane, is estimated to be faster.
    Unprofitable,
    /// A loop inside it has the lanes.
    AroundVectors,
    /// A loop around it has the lanes.
    WithinVectors,
    Unrolled,
}

/// A line for each loop of the source, outer loops first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Explanation(String);

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Explanation {
    /// `fallback` is said of a loop about which nothing was decided.
    pub(crate) fn new(survey: &Survey, notes: &Notes, fallback: &str) -> Explanation {
        let mut by_source = vec![Vec::new(); survey.loops.len()];
        notes.iter().for_each(|note| by_source[note.source as usize].push(note));
        let mut text = String::new();
        for (surveyed, notes) in survey.loops.iter().zip(by_source) {
            let depth = std::iter::successors(surveyed.parent, |&outer| survey.loops[outer].parent).count();
            let name = surveyed.index.as_ref().map_or("loop".into(), |index| format!("loop over `{index}`"));
            let outcome = outcome(&notes, fallback);
            text += &format!("{}{name}{}: {outcome}\n", "  ".repeat(depth), Line(&surveyed.site));
        }
        Explanation(text)
    }
}

fn outcome(notes: &[&Note], fallback: &str) -> String {
    let most = |of: fn(&Note) -> u32| notes.iter().map(|note| of(note)).max().filter(|&most| most > 0);
    let any = |test: fn(&Note) -> bool| notes.iter().any(|note| test(note));
    let main = |note: &&&Note| note.role != Role::Helper;
    let verdict = notes.iter().filter(main).find_map(|note| note.verdict.as_ref());
    let mut parts = vec![match (most(|note| note.schedule.lanes), verdict) {
        (Some(lanes), _) => {
            let bits = most(|note| note.schedule.vector_bytes * 8).unwrap_or_default();
            format!("vectorised ({lanes} lanes in {bits}-bit vectors)")
        }
        (None, Some(verdict)) => verdict.to_string(),
        (None, None) => fallback.into(),
    }];
    parts.extend(any(|note| note.role == Role::Chains).then(|| "reduced in chains".into()));
    parts.extend(most(|note| note.schedule.jam).map(|rows| format!("tiled ({rows} passes at a time)")));
    parts.extend(any(|note| note.schedule.is_task).then(|| "threaded".into()));
    parts.extend(any(|note| note.schedule.is_speculative).then(|| "replayed in order if a cell fails".into()));
    parts.join("; ")
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Verdict::Dependent(obstacle) => write!(f, "serial, because {obstacle}"),
            Verdict::NoVectorForm(what) => write!(f, "one lane, because it holds {what}"),
            Verdict::Unprofitable => f.write_str("one lane, because vectors here would not pay"),
            Verdict::AroundVectors => f.write_str("leaves the lanes to a loop inside it"),
            Verdict::WithinVectors => f.write_str("runs in the lanes of the loop around it"),
            Verdict::Unrolled => f.write_str("unrolled"),
        }
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Obstacle::Uncounted => f.write_str("its number of passes is not known beforehand"),
            Obstacle::LeavesEarly => f.write_str("it can be left early"),
            Obstacle::Carries(Some(name)) => write!(f, "`{name}` is carried from one pass to the next"),
            Obstacle::Carries(None) => f.write_str("a value is carried from one pass to the next"),
            Obstacle::Recurrence(array, site) => {
                write!(f, "a cell of `{array}` that one pass writes may be used by another{}", Line(site))
            }
            Obstacle::Overlap(first, second) if first == second => write!(f, "`{first}` shows a cell more than once"),
            Obstacle::Overlap(first, second) => write!(f, "`{first}` and `{second}` share memory"),
            Obstacle::Ordered(site) => write!(f, "it prints or calls foreign code{}", Line(site)),
            Obstacle::Pointer(site) => write!(f, "it reaches written memory through a pointer{}", Line(site)),
        }
    }
}

struct Line<'a>(&'a Option<Arc<Site>>);

impl fmt::Display for Line<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.as_ref().map_or(Ok(()), |site| write!(f, " (line {})", site.line))
    }
}
