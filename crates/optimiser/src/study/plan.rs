//! What a call shows that its code may rely on. A plan never holds a captured value.

use smallvec::SmallVec;

/// How hard to try.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Effort {
    /// Vectors and threads where they should pay. A short call gets one lane.
    #[default]
    Natural,
    /// One lane and no tasks: the build that the others are tested against.
    Scalar,
    /// Vectors and tasks wherever they are legal, for tests.
    Full,
}

/// Whose memory an operand is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Memory {
    #[default]
    Shared,
    /// A copy, which overlaps nothing.
    Private,
    /// Private, and discarded if the call fails.
    Fresh,
}

/// What is known of the number of passes that a loop makes each time it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Trips {
    Exactly(u8),
    /// At least this many, and below the next class.
    AtLeast(u8),
    /// Under [`Trips::MANY`], and perhaps none.
    Few,
    Unknown,
}

impl Trips {
    pub const MOST_EXACT: u8 = 8;
    pub const SOME: u8 = 32;
    pub const MANY: u8 = 128;

    #[inline]
    pub fn between(least: i64, most: i64) -> Trips {
        match [Trips::MANY, Trips::SOME, Trips::MOST_EXACT + 1].into_iter().find(|&class| least >= class.into()) {
            Some(class) if class == Trips::MANY || least == most => Trips::AtLeast(class),
            None if least == most => Trips::Exactly(least as u8),
            _ if most < Trips::MANY.into() => Trips::Few,
            _ => Trips::Unknown,
        }
    }

    pub fn least(self) -> u32 {
        match self {
            Trips::Exactly(count) | Trips::AtLeast(count) => count.into(),
            Trips::Few | Trips::Unknown => 0,
        }
    }

    pub fn are_many(self) -> bool {
        self == Trips::AtLeast(Trips::MANY)
    }

    /// A typical count, for estimates.
    pub fn guess(self) -> f64 {
        match self {
            Trips::Exactly(count) => count.into(),
            Trips::AtLeast(Trips::MANY) => 512.0,
            Trips::AtLeast(count) => 2.0 * f64::from(count),
            Trips::Few => 12.0,
            Trips::Unknown => 48.0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LoopPlan {
    pub trips: Trips,
    /// One run of the whole loop is over too soon to need a poll.
    pub is_brief: bool,
}

/// A stride that is no small multiple of the cell's size.
pub const ANY_STRIDE: i8 = i8::MIN;

/// The key of one variant of a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Plan {
    pub(crate) effort: Effort,
    /// The call is so short that one plain loop serves it. Such a plan has nothing but `unproved`.
    pub(crate) is_short: bool,
    /// The claims that do not hold.
    pub(crate) unproved: SmallVec<[u32; 4]>,
    pub(crate) loops: SmallVec<[LoopPlan; 8]>,
    /// In cells, for each axis of each operand.
    pub(crate) strides: SmallVec<[i8; 24]>,
    /// The pairs of operands that may share memory, where one is written.
    pub(crate) overlaps: SmallVec<[(u32, u32); 2]>,
    /// The pairs that are the very same cells, the lower slot first.
    pub(crate) twins: SmallVec<[(u32, u32); 2]>,
    /// The operands whose memory is [`Memory::Fresh`].
    pub(crate) fresh: SmallVec<[u32; 2]>,
}

impl Plan {
    /// Forgets all but unit strides and long loops, so that the variant serves many calls.
    pub fn generalise(&mut self) {
        for stride in self.strides.iter_mut().filter(|stride| **stride != 1) {
            *stride = ANY_STRIDE;
        }
        for plan in &mut self.loops {
            // Sums are regrouped in long loops, so forgetting those would change the answer.
            let trips = if plan.trips.are_many() { plan.trips } else { Trips::Unknown };
            *plan = LoopPlan { trips, is_brief: false };
        }
    }

    pub(crate) fn proves(&self, claim: usize) -> bool {
        self.unproved.binary_search(&(claim as u32)).is_err()
    }

    pub(crate) fn reset(&mut self, effort: Effort) {
        (self.effort, self.is_short) = (effort, false);
        self.unproved.clear();
        self.loops.clear();
        self.strides.clear();
        self.overlaps.clear();
        self.twins.clear();
        self.fresh.clear();
    }
}
