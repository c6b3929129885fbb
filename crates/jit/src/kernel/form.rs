//! A kernel at one rank, with its variants: the code for each plan that its calls have had.

use std::sync::Arc;

use carray_jit_ir::Function;
use carray_jit_ir::abi::frame_slots;
use carray_jit_optimiser::{Effort, Plan, Study};
use once_cell::race::OnceBox;

use super::Kernel;
use super::compile::{self, Backend};
use crate::runtime::Executable;
use crate::{Error, Options, on_large_stack};

/// Past this many variants, new calls get the general plan.
const SPECIALISED_VARIANTS: usize = 8;

pub(super) struct Form {
    pub study: Study,
    /// Its [`frame_slots`].
    pub slots: Vec<usize>,
    /// The positions of the arguments that a plan may depend on.
    pub planned: Vec<usize>,
    /// Of the walked operands.
    rank: usize,
    /// A list that only grows. It takes no lock, so a fork or a signal handler cannot find one held; threads that race
    /// for a plan each compile it.
    first: OnceBox<Variant>,
}

pub(super) struct Variant {
    pub plan: Plan,
    /// What the call asked for.
    setting: (Effort, u32),
    pub rank: usize,
    /// What it was compiled by.
    pub backend: Backend,
    pub executable: Executable,
    pub is_from_disk: bool,
    next: OnceBox<Variant>,
}

/// What a call is to run.
#[derive(Clone, Copy)]
pub(super) struct Choice<'a> {
    pub variant: &'a Variant,
    /// A bound on the time that it takes.
    pub cycles: f64,
}

impl Form {
    pub fn new(function: Arc<Function>, rank: usize) -> Form {
        let (study, slots) = (Study::new(&function), frame_slots(&function));
        let planned = (0..function.arguments.len()).filter(|&position| study.reads_argument(position)).collect();
        Form { study, slots, planned, rank, first: OnceBox::new() }
    }

    #[inline]
    pub fn frame_words(&self) -> usize {
        self.slots[self.slots.len() - 1]
    }

    /// The code for a call, whose plan may be generalised on the way.
    #[inline]
    pub fn variant(&self, plan: &mut Plan, options: Options, kernel: &Kernel) -> Result<&Variant, Error> {
        let setting = (options.effort, options.vector_bits);
        match self.find(plan, setting) {
            Some(variant) => Ok(variant),
            None => self.find_general_or_add(plan, setting, kernel),
        }
    }

    #[inline]
    fn variants(&self, setting: (Effort, u32)) -> impl Iterator<Item = &Variant> {
        std::iter::successors(self.first.get(), |variant| variant.next.get())
            .filter(move |variant| variant.setting == setting)
    }

    #[inline]
    fn find(&self, plan: &Plan, setting: (Effort, u32)) -> Option<&Variant> {
        self.variants(setting).find(|variant| variant.plan == *plan)
    }

    #[inline(never)]
    fn find_general_or_add(&self, plan: &mut Plan, setting: (Effort, u32), kernel: &Kernel) -> Result<&Variant, Error> {
        if self.variants(setting).count() >= SPECIALISED_VARIANTS {
            plan.generalise();
            if let Some(variant) = self.find(plan, setting) {
                return Ok(variant);
            }
        }
        let compile::Built { backend, executable, is_from_disk } =
            on_large_stack(|| compile::build(&self.study, plan, setting.1, kernel))??;
        let (plan, rank, next) = (plan.clone(), self.rank, OnceBox::new());
        Ok(self.append(Box::new(Variant { plan, setting, rank, backend, executable, is_from_disk, next })))
    }

    /// Answers the variant in the list, which is another thread's if that thread was first with the same plan.
    fn append(&self, mut new: Box<Variant>) -> &Variant {
        let mut link = &self.first;
        loop {
            let rejected = link.set(new).err();
            let held = link.get().expect("a link that has just been set");
            match rejected {
                Some(mine) if (&mine.plan, mine.setting) != (&held.plan, held.setting) => {
                    (new, link) = (mine, &held.next)
                }
                _ => return held,
            }
        }
    }
}
