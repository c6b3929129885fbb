//! A program that has been through the frontend, with memory to run on.

mod guarded;
mod host;
mod outcome;

use carray_jit::frontend::{self, Argument, ArrayId, Entry, Extent, NewArray, Ref, Refusal, Shape, Supply};
use carray_jit::ir::Element;
use carray_jit::{Memory, RawArray, broadcast};
use guarded::Guarded;
use host::Found;
pub use outcome::{Outcome, datum};

use crate::program::{Array, Fill, Layout, Length, Program, Root, View};

/// The name of the array that a call makes.
pub const RESULT: &str = "result";

pub struct Case {
    /// With the result among its arrays, and a mask on each that needs one.
    pub program: Program,
    pub kernel: frontend::Kernel,
    pub views: Vec<View>,
    /// The cells of each root before a run, and then its mask.
    pub blocks: Vec<Vec<u8>>,
    found: Vec<Found>,
    memory: Vec<Guarded>,
}

/// An operand that owns its description, and its cells if they are private.
struct Operand {
    address: *mut u8,
    lengths: Vec<usize>,
    strides: Vec<isize>,
    memory: Memory,
    as_it_was: bool,
    words: Vec<u64>,
}

impl Operand {
    fn private(mut words: Vec<u64>, rank: usize) -> Operand {
        let (address, lengths, strides) = (words.as_mut_ptr().cast(), vec![words.len(); rank], vec![8; rank]);
        Operand { address, lengths, strides, memory: Memory::Private, as_it_was: false, words }
    }
}

impl Case {
    /// Needs a large stack.
    pub fn new(program: &Program) -> Result<Case, Refusal> {
        let mut program = program.clone();
        let (kernel, found) = loop {
            let (kernel, found) = host::compile(&program)?;
            if !add_masks(&mut program, &kernel, &found) {
                break (kernel, found);
            }
        };
        let views = program.arrays.iter().map(|array| array.view(program.sizes)).collect();
        let mut case = Case { program, kernel, views, blocks: Vec::new(), found, memory: Vec::new() };
        if let Some(result) = case.kernel.result.clone() {
            case.add_result(&result);
        }
        for (position, root) in case.program.roots.iter().enumerate() {
            let showing = case.program.arrays.iter().zip(&case.views).filter(|(array, _)| array.root == position);
            let count = showing.map(|(_, view)| view.reach).max().unwrap_or(0);
            for block in [root.cells(count), root.mask_cells(count)] {
                case.memory.push(Guarded::new(block.len(), root.slack, root.guarded_below));
                case.blocks.push(block);
            }
        }
        Ok(case)
    }

    fn add_result(&mut self, result: &NewArray) {
        let lengths = match &result.shape {
            Shape::Broadcast => self.walked_shape(),
            Shape::Axes(axes) if axes.is_empty() => vec![1],
            Shape::Axes(axes) => axes
                .iter()
                .map(|axis| self.views[self.array(ArrayId::Found(axis.array))].lengths[usize::from(axis.axis)])
                .collect(),
        };
        let leftovers = (!result.zeroed).then_some(Fill { seed: 0, awkward: 0, is_rich: true });
        let (root, lengths) = (self.program.roots.len(), lengths.into_iter().map(Length::fixed).collect());
        let array = Array { name: RESULT.into(), root, lengths, layout: Layout::CONTIGUOUS };
        self.views.push(array.view(self.program.sizes));
        self.program.roots.push(Root::plain(result.element, leftovers));
        self.program.arrays.push(array);
    }

    /// The shape to which the captured arrays of an element-wise kernel broadcast.
    pub fn walked_shape(&self) -> Vec<usize> {
        let walked =
            self.kernel.operands.iter().zip(&self.kernel.function.operands).filter(|(_, declared)| declared.walked);
        let shapes = walked.filter_map(|(supply, _)| match *supply {
            Supply::Cells { array: array @ ArrayId::Found(_), .. }
            | Supply::Mask { array: array @ ArrayId::Found(_), .. } => Some(&self.views[self.array(array)].lengths[..]),
            _ => None,
        });
        broadcast(shapes).expect("shapes that agree").to_vec()
    }

    /// Whether the engine may have to copy operands, so that a call is more than its loops.
    pub fn may_need_copies(&self) -> bool {
        matches!(self.program.entry, Entry::Each | Entry::Map | Entry::Stencil { .. }) && self.program.shares_memory()
    }

    pub fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.kernel.variables.iter().map(|variable| self.number(variable.place).0)
    }

    /// Gives `call` the arguments and fresh operands. It answers the exception that the kernel raised, if any, or why it
    /// could not run.
    pub fn run(
        &mut self,
        call: impl FnOnce(&[u64], &[RawArray]) -> Result<Option<String>, String>,
    ) -> Result<Outcome, String> {
        self.memory.iter_mut().zip(&self.blocks).for_each(|(memory, block)| memory.fill(block));
        let arguments: Vec<_> = self.kernel.arguments.iter().map(|&argument| self.argument(argument)).collect();
        let operands: Vec<_> = self.kernel.operands.iter().map(|&supply| self.operand(supply)).collect();
        let raw = operands.iter().zip(&self.kernel.function.operands).map(|(operand, declared)| RawArray {
            memory: operand.memory,
            as_it_was: operand.as_it_was,
            ..RawArray::new(operand.address, declared.element, &operand.lengths, &operand.strides)
        });
        let exception = call(&arguments, &raw.collect::<Vec<_>>())?;
        let variables =
            self.kernel.variables.iter().map(|variable| variable.value(|slot| operands[slot].words[0])).collect();
        let blocks =
            self.memory.iter_mut().map(Guarded::read).collect::<Option<_>>().ok_or("it wrote beside an array")?;
        Ok(Outcome { exception, blocks, variables })
    }

    fn number(&self, found: Ref) -> (&str, frontend::Datum) {
        let Found::Number(name, value) = &self.found[found.index()] else { panic!("{found:?} is no number") };
        (name, *value)
    }

    fn array(&self, array: ArrayId) -> usize {
        match array {
            ArrayId::Found(found) if let Found::Array(position) = self.found[found.index()] => position,
            _ => self.program.arrays.len() - 1,
        }
    }

    fn argument(&self, argument: Argument) -> u64 {
        match argument {
            Argument::Capture(found, part) => part.bits(self.number(found).1),
            Argument::Extent(axis, figure) => {
                let extent = self.program.extents[usize::from(axis)];
                let (start, count) = extent.start_and_count(self.program.sizes);
                (match figure {
                    Extent::Start => start,
                    Extent::Stop => start + count,
                    Extent::Count => count,
                    Extent::Step => extent.step,
                }) as u64
            }
            Argument::Address(_) => panic!("no program borrows a function"),
        }
    }

    fn operand(&self, supply: Supply) -> Operand {
        match supply {
            Supply::Cells { array, .. } => self.shared(array, false),
            Supply::Mask { array, .. } => self.shared(array, true),
            Supply::Packed { array, .. } | Supply::State(array) => self.shared(ArrayId::Found(array), false),
            Supply::Variable(found, part) => Operand::private(vec![part.bits(self.number(found).1)], 0),
            Supply::Table(found, _) => {
                let Found::Table(table) = self.found[found.index()] else { panic!("{found:?} is no table") };
                Operand::private(self.program.tables[table].1.iter().map(|member| member.to_bits()).collect(), 1)
            }
        }
    }

    fn shared(&self, id: ArrayId, is_mask: bool) -> Operand {
        let position = self.array(id);
        let (root, view) = (self.program.arrays[position].root, &self.views[position]);
        let bytes = if is_mask { Element::Bool } else { self.program.roots[root].element }.bytes();
        Operand {
            address: self.memory[2 * root + usize::from(is_mask)].address().wrapping_add(view.offset * bytes),
            lengths: view.lengths.clone(),
            strides: view.strides.iter().map(|stride| stride * bytes as isize).collect(),
            memory: if id == ArrayId::Result { Memory::Fresh } else { Memory::Shared },
            as_it_was: matches!(self.program.entry, Entry::Stencil { windows, .. } if position < windows.into()),
            words: Vec::new(),
        }
    }
}

/// Gives a mask to each root that the kernel may mask, and answers whether any had none.
fn add_masks(program: &mut Program, kernel: &frontend::Kernel, found: &[Found]) -> bool {
    let mut added = false;
    for supply in &kernel.operands {
        if let Supply::Mask { array: ArrayId::Found(array), .. } = supply
            && let Found::Array(array) = found[array.index()]
        {
            let mask = &mut program.roots[program.arrays[array].root].mask;
            added |= mask.is_none();
            mask.get_or_insert(0);
        }
    }
    added
}
