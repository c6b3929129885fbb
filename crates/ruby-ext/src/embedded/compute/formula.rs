//! A lazy expression: a call whose cells are computed from its operands at each read.

use std::sync::Arc;

use carray_jit::expression::Operation;
use carray_jit::ir::Element;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Call, Source, Term, apply};
use crate::embedded::cells::{Cell, Computed, Nesting, Pick, Places, Shape, Slice, View, cell_count};
use crate::embedded::errors::Result;
use crate::embedded::object::Array;
use crate::vm;

pub struct Formula {
    call: Call,
    shape: Shape,
    nesting: Nesting,
}

// SAFETY: its operands are Ruby objects, which the array that holds it marks, and which are used only under the GVL.
unsafe impl Send for Formula {}
// SAFETY: as above; it never changes.
unsafe impl Sync for Formula {}

/// One node of a whole expression.
#[derive(Clone, Copy)]
pub enum Step {
    /// An array that is not an expression.
    Leaf(Array),
    /// A number, UNDEF or a CScalar, the type that it takes, and whether it is the first operand of its call.
    Single(Term, Element, bool),
    /// The operands are positions among the steps.
    Apply(Operation, Element, [usize; 3]),
}

impl Step {
    pub fn operands(&self) -> &[usize] {
        match self {
            Step::Apply(operation, _, operands) => &operands[..operation.kind().arity()],
            _ => &[],
        }
    }

    fn element(self) -> Element {
        match self {
            Step::Leaf(array) => array.element(),
            Step::Single(_, element, _) | Step::Apply(_, element, _) => element,
        }
    }
}

impl Formula {
    /// The formula of a call that has a shape, and the view of its cells.
    pub fn new(call: Call, shape: Shape) -> Result<(Arc<Formula>, View)> {
        cell_count(&shape, call.element)?;
        let mut nesting = Nesting::default();
        for &(term, element) in &call.operands {
            match term {
                Term::Number(number) => drop(number.encode(element)?),
                Term::Array(array) => {
                    nesting = nesting.beside(array.formula().map_or(array.nesting(), |inner| inner.nesting))
                }
                Term::Missing => {}
            }
        }
        let formula = Arc::new(Formula { call, shape, nesting });
        View::computed(formula.clone(), formula.call.element, &formula.shape).map(|view| (formula, view))
    }

    pub fn arrays(&self) -> impl Iterator<Item = Array> {
        self.call
            .operands
            .iter()
            .filter_map(|&(term, _)| if let Term::Array(array) = term { Some(array) } else { None })
    }

    /// Every node under this one, depth first and left operand first. An array that is used twice appears once.
    pub fn steps(&self) -> Vec<Step> {
        let (mut steps, mut placed) = (Vec::<Step>::new(), FxHashMap::<u64, usize>::default());
        let mut open = vec![(self, 0, SmallVec::<[usize; 3]>::new())];
        while let Some((formula, key, done)) = open.last_mut() {
            let Some(&(term, wanted)) = formula.call.operands.get(done.len()) else {
                let operands = std::array::from_fn(|position| done.get(position).copied().unwrap_or(0));
                placed.insert(*key, steps.len());
                steps.push(Step::Apply(formula.call.operation, formula.call.element, operands));
                open.pop();
                continue;
            };
            let Some(array) = term.shaped().map(Array::behind_lazy) else {
                steps.push(Step::Single(term, wanted, done.is_empty()));
                done.push(steps.len() - 1);
                continue;
            };
            let key = vm::address(array.value);
            match (placed.get(&key), array.formula()) {
                (None, Some(inner)) => open.push((inner, key, SmallVec::new())),
                (None, None) => {
                    placed.insert(key, steps.len());
                    steps.push(Step::Leaf(array));
                }
                (Some(&position), _) if steps[position].element() == wanted => done.push(position),
                (Some(&position), _) => {
                    done.push(steps.len());
                    steps.push(Step::Apply(Operation::CAST, wanted, [position, 0, 0]));
                }
            }
        }
        steps
    }

    /// The cells of a leaf at some of the expression's positions.
    fn gathered(&self, leaf: Array, positions: Places) -> Result<Source<'static>> {
        let flat = leaf.stretched(&self.shape)?.flattened()?;
        let cells = match positions {
            Places::Run(run) => flat.sliced(&[Slice::Along(run)])?,
            Places::List(list) => flat.selected(vec![Pick::Listed(list.to_vec())], Some(Cell::default()))?,
        };
        Ok(Source::Owned(Box::new(if cells.is_in_memory() { cells } else { cells.copy()? })))
    }
}

impl Computed for Formula {
    fn nesting(&self) -> Nesting {
        self.nesting
    }

    fn is_masked(&self) -> bool {
        self.steps().into_iter().any(|step| match step {
            Step::Leaf(array) | Step::Single(Term::Array(array), ..) => array.existing_mask().is_some(),
            Step::Single(term, ..) => matches!(term, Term::Missing),
            Step::Apply(..) => false,
        })
    }

    /// A node at a time, with the kernels of the operators.
    fn compute(&self, positions: Places) -> Result<View> {
        vm::ruby().thread_check_ints()?;
        let steps = self.steps();
        let mut last_uses = vec![0; steps.len()];
        for (position, step) in steps.iter().enumerate() {
            step.operands().iter().for_each(|&operand| last_uses[operand] = position);
        }
        let mut results = Vec::<Source>::with_capacity(steps.len());
        let run = |results: &[Source], step: &Step, operation, element| {
            let sources =
                step.operands().iter().map(|&operand| (results[operand].borrowed(), steps[operand].element()));
            apply(operation, element, &sources.collect::<SmallVec<[_; 3]>>(), &[positions.count()])
        };
        for (position, step) in steps[..steps.len() - 1].iter().enumerate() {
            results.push(match *step {
                Step::Leaf(array) => self.gathered(array, positions)?,
                Step::Single(term, element, _) => Source::single(term, element)?,
                Step::Apply(operation, element, _) => Source::Owned(Box::new(run(&results, step, operation, element)?)),
            });
            for &operand in step.operands().iter().filter(|&&operand| last_uses[operand] == position) {
                results[operand] = Source::Constant([0; 2]);
            }
        }
        run(&results, &steps[steps.len() - 1], self.call.operation, self.call.element)
    }
}
