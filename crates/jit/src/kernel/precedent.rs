//! The layout of a kernel's last call, which lets a call that is like it skip checking, broadcasting and planning.
//!
//! Two calls are alike if they differ only in addresses and in arguments that no plan reads, and in neither does a
//! written operand come near another. The record is a sequence lock: readers take no lock, and ignore what they read if
//! a writer was at work meanwhile.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64, fence};

use carray_jit_ir::Function;
use carray_jit_optimiser::Memory;

use super::Kernel;
use super::call::Frame;
use super::form::{Choice, Form, Variant};
use crate::{Options, RawArray};

/// A call with a walked operand of more axes may not be remembered.
const WALKED_RANK: usize = 4;

pub(super) struct Precedent {
    /// Odd while it is being written.
    version: AtomicU64,
    variant: AtomicPtr<Variant>,
    cycles: AtomicU64,
    signature: Vec<AtomicU64>,
    frame: Vec<AtomicU64>,
    /// For each operand: the bytes from its address down to its first byte, and up to the one after its last.
    reaches: Vec<[AtomicU64; 2]>,
}

impl Precedent {
    pub fn new(function: &Function) -> Precedent {
        let ranks =
            function.operands.iter().map(|operand| if operand.walked { WALKED_RANK } else { operand.rank.into() });
        let room = 1 + function.arguments.len() + ranks.map(|rank| 1 + 2 * rank).sum::<usize>();
        let [signature, frame] = [(); 2].map(|()| (0..room).map(|_| AtomicU64::new(0)).collect());
        let reaches = function.operands.iter().map(|_| Default::default()).collect();
        let (version, variant, cycles) = Default::default();
        Precedent { version, variant, cycles, signature, frame, reaches }
    }
}

/// A call whose numbers of arguments and of operands are right.
#[derive(Clone, Copy)]
pub(super) struct Given<'a> {
    pub arguments: &'a [u64],
    pub operands: &'a [RawArray<'a>],
    pub options: Options,
}

impl Given<'_> {
    /// Pairs each word of the signature with its place, and answers whether all fit and `visit` held of each.
    #[inline(always)]
    fn each_word(&self, form: &Form, places: &[AtomicU64], visit: impl Fn(&AtomicU64, u64) -> bool) -> bool {
        let mut places = places.iter();
        let mut next = |word: u64| places.next().is_some_and(|place| visit(place, word));
        next(u64::from(self.options.vector_bits) << 8 | self.options.effort as u64)
            && form.planned.iter().all(|&position| next(self.arguments[position]))
            && self.operands.iter().all(|&RawArray { element, lengths, strides, memory, .. }| {
                lengths.len() == strides.len()
                    && next((lengths.len() as u64) << 16 | (memory as u64) << 8 | element as u64)
                    && lengths.iter().zip(strides).all(|(&length, &stride)| next(length as u64) && next(stride as u64))
            })
    }
}

impl Kernel {
    /// If this call is like the last, answers its code and its frame.
    #[inline]
    pub(super) fn recall<'a>(&self, given: Given, room: &'a mut Frame) -> Option<(Choice<'_>, &'a [u64])> {
        let last = &self.precedent;
        let version = last.version.load(Acquire);
        // SAFETY: a variant lives as long as its kernel.
        let variant = unsafe { last.variant.load(Acquire).as_ref() }?;
        let form = self.forms[variant.rank - 1].get()?;
        if !given.each_word(form, &last.signature, |place, word| place.load(Relaxed) == word) || !self.are_apart(given)
        {
            return None;
        }
        let words = last.frame.get(..form.frame_words())?;
        let frame = room.fill(words.len(), |slot| words[slot].load(Relaxed));
        let cycles = f64::from_bits(last.cycles.load(Relaxed));
        fence(Acquire);
        if version % 2 == 1 || last.version.load(Relaxed) != version {
            return None;
        }
        frame.iter_mut().zip(given.arguments).for_each(|(word, &argument)| *word = argument);
        form.slots.iter().zip(given.operands).for_each(|(&slot, operand)| frame[slot] = operand.address as u64);
        Some((Choice { variant, cycles }, frame))
    }

    /// Makes this call the precedent, unless it cannot be one or another thread is doing the same.
    pub(super) fn remember(&self, given: Given, form: &Form, frame: &[u64], choice: Choice) {
        let last = &self.precedent;
        let version = last.version.load(Relaxed) & !1;
        if last.version.compare_exchange(version, version + 1, Acquire, Relaxed).is_err() {
            return;
        }
        fence(Release);
        let store = |place: &AtomicU64, word| place.store(word, Relaxed);
        let fits = given.each_word(form, &last.signature, |place, word| {
            store(place, word);
            true
        });
        last.frame.iter().zip(frame).for_each(|(place, &word)| store(place, word));
        store(&last.cycles, choice.cycles.to_bits());
        for ([down, up], operand) in last.reaches.iter().zip(given.operands) {
            let span = operand.span();
            store(down, span.start as u64);
            store(up, span.end as u64);
        }
        let is_usable = fits && frame.len() <= last.frame.len() && self.are_apart(given);
        let variant = if is_usable { std::ptr::from_ref(choice.variant) } else { std::ptr::null() };
        last.variant.store(variant.cast_mut(), Release);
        last.version.store(version + 2, Release);
    }

    /// Whether no other operand lies between the first and last bytes of a written one, by the precedent's reaches.
    #[inline]
    fn are_apart(&self, Given { operands, .. }: Given) -> bool {
        let reaches = &self.precedent.reaches;
        let bounds = |operand: &RawArray, [down, up]: &[AtomicU64; 2]| {
            (
                (operand.address as u64).wrapping_add(down.load(Relaxed)),
                (operand.address as u64).wrapping_add(up.load(Relaxed)),
            )
        };
        self.written.iter().all(|&written| {
            operands[written].memory != Memory::Shared || {
                let (low, high) = bounds(&operands[written], &reaches[written]);
                operands.iter().zip(reaches).enumerate().all(|(slot, (operand, reach))| {
                    let (other_low, other_high) = bounds(operand, reach);
                    other_high <= low || high <= other_low || slot == written || operand.memory != Memory::Shared
                })
            }
        })
    }
}
