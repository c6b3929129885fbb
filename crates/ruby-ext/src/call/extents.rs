//! The extents of `jit_for`.

use carray_jit::MAX_RANK;
use carray_jit::frontend::{self, Step};
use magnus::{Error, Value, prelude::*};
use smallvec::SmallVec;

use crate::vm::{self, Result, id};
use crate::{errors, known};

type Extents = SmallVec<[Extent; 4]>;

/// The indices `start + k * step`, for `k` in `0...count`. int64 holds each of them.
#[derive(Clone, Copy)]
pub struct Extent {
    start: i64,
    count: i64,
    step: i64,
}

impl Extent {
    #[inline]
    pub fn all(objects: &[Value]) -> Result<Extents> {
        if objects.len() > MAX_RANK {
            return Err(errors::unsupported(format!("`jit_for` takes at most {MAX_RANK} extents")));
        }
        let mut extents = Extents::new();
        for &object in objects {
            extents.push(Extent::of(object)?);
        }
        Ok(extents)
    }

    #[inline]
    fn of(object: Value) -> Result<Extent> {
        match vm::integer(object) {
            Some(count) => Extent::new(object, 0, count.max(0), 1),
            None => Extent::of_sequence(object),
        }
    }

    fn of_sequence(object: Value) -> Result<Extent> {
        let sequence = match vm::sequence(object)? {
            None => vm::sequence(vm::call(known::jit(), id!("sequence_of"), &[object])?)?,
            found => found,
        };
        let wrong = || refused(object, "write an Integer, a Range of Integers with an end, or `first.step(last, by)`");
        let sequence = sequence.ok_or_else(wrong)?;
        let whole = |number| vm::integer(number).filter(|number| number.unsigned_abs() <= 1 << 64).ok_or_else(wrong);
        let start = if sequence.begin.is_nil() { 0 } else { whole(sequence.begin)? };
        let (end, step) = (whole(sequence.end)?, whole(sequence.step)?);
        if !sequence.exclusive && end < start - 1 && vm::is_a(object, vm::ruby().class_range()) {
            return Err(refused(
                object,
                &format!("Ruby gives it no members; to count down, write `{start}.step({end}, -1)`"),
            ));
        }
        let reach = (end - start) * step.signum() - i128::from(sequence.exclusive);
        let passes = reach.checked_div(step.abs()).ok_or_else(wrong)?;
        Extent::new(object, start, if reach < 0 { 0 } else { passes + 1 }, step)
    }

    #[inline]
    fn new(object: Value, start: i128, count: i128, step: i128) -> Result<Extent> {
        let narrow = |number| i64::try_from(number).map_err(|_| refused(object, "it goes past int64"));
        narrow(start + (count - 1).max(0) * step)?;
        Ok(Extent { start: narrow(start)?, count: narrow(count)?, step: narrow(step)? })
    }

    #[inline]
    pub fn kind(self) -> Step {
        match self.step {
            1 if self.start.checked_add(self.count).is_some() => Step::Up,
            -1 => Step::Down,
            _ => Step::Other,
        }
    }

    #[inline]
    pub fn figure(self, figure: frontend::Extent) -> i64 {
        match figure {
            frontend::Extent::Start => self.start,
            frontend::Extent::Stop => self.start.wrapping_add(self.count),
            frontend::Extent::Count => self.count,
            frontend::Extent::Step => self.step,
        }
    }
}

#[cold]
fn refused(object: Value, advice: &str) -> Error {
    errors::unsupported(format!("{:.80} is not an extent: {advice}", object.inspect()))
}
