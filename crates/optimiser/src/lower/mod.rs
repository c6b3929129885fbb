//! Makes a routine of a function whose loads and stores have addresses: its inputs come from the frame, its checks
//! become branches, its long loops poll, and libm and printing go through the context.

pub mod division;
pub mod locals;
pub mod places;
pub mod services;

use std::hash::Hash;
use std::sync::Arc;

use carray_jit_ir::abi::frame_slots;
use carray_jit_ir::{
    Builder, Callee, Def, Fault, Function, Inst, Label, Libm, Op, Print, Program, RegionId, Routine, Scalar, Value,
    Values,
};
use rustc_hash::FxHashMap;

use crate::analysis::facts::Facts;
use crate::notes::Notes;
use crate::rewrite::{Copier, Flow, GO_ON, Pass, copier_field, finish};
use places::Places;

/// How a routine gets its inputs and gives its results.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Convention {
    /// From the call's frame, and into the context's payload.
    Entry,
    /// From a frame, but for its last two arguments.
    Task,
    /// As arguments and results of the routine.
    Callee,
}

/// Things that are numbered in the order in which code first needs them.
struct Numbered<T> {
    items: Vec<T>,
    numbers: FxHashMap<T, usize>,
}

impl<T: Clone + Eq + Hash> Numbered<T> {
    fn new() -> Numbered<T> {
        Numbered { items: Vec::new(), numbers: FxHashMap::default() }
    }

    fn number(&mut self, item: &T) -> usize {
        *self.numbers.entry(item.clone()).or_insert_with(|| {
            self.items.push(item.clone());
            self.items.len() - 1
        })
    }
}

/// What the routines of one program refer to by number.
pub struct Tables {
    faults: Numbered<Arc<Fault>>,
    prints: Numbered<Arc<Print>>,
    libm: Numbered<Libm>,
    callees: Vec<Arc<Function>>,
    first_callee: usize,
}

impl Tables {
    /// For a program whose called functions follow this many other routines.
    pub fn after(routines: usize) -> Tables {
        Tables {
            faults: Numbered::new(),
            prints: Numbered::new(),
            libm: Numbered::new(),
            callees: Vec::new(),
            first_callee: routines,
        }
    }

    /// The function that is to be the routine at this position.
    pub fn callee_for(&self, routine: usize) -> Option<Arc<Function>> {
        self.callees.get(routine - self.first_callee).cloned()
    }

    pub fn into_program(self, routines: Vec<Routine>) -> Program {
        Program { routines, faults: self.faults.items, prints: self.prints.items, libm: self.libm.items }
    }

    /// What the context's `fault` holds after this one.
    fn code_of(&mut self, fault: &Arc<Fault>) -> u64 {
        1 + self.faults.number(fault) as u64
    }

    fn routine_of(&mut self, callee: &Arc<Function>) -> u32 {
        let position = self.callees.iter().position(|known| Arc::ptr_eq(known, callee)).unwrap_or_else(|| {
            self.callees.push(callee.clone());
            self.callees.len() - 1
        });
        (self.first_callee + position) as u32
    }
}

pub fn lower(
    function: &Function,
    places: &Places,
    notes: &Notes,
    convention: Convention,
    tables: &mut Tables,
) -> Function {
    let (mut b, facts) = (Builder::sharing(function.name.clone()), Facts::of(function));
    let is_callee = convention == Convention::Callee;
    let taken: &[Scalar] = if is_callee { &function.arguments } else { &[Scalar::I64; 3] };
    let mut arguments: Vec<Value> = taken.iter().map(|&scalar| b.add_argument(scalar)).collect();
    let (frame, slots) = (if is_callee { b.i64(0) } else { arguments.remove(0) }, frame_slots(function));
    if is_callee {
        b.push(Op::Poll, &[], &[]);
    } else {
        arguments.truncate(if convention == Convention::Task { 2 } else { 0 });
        let in_frame = &function.arguments[..function.arguments.len() - arguments.len()];
        let read = in_frame
            .iter()
            .enumerate()
            .map(|(position, &scalar)| services::word(frame, position, true).read(&mut b, scalar.into()));
        arguments = read.chain(arguments).collect();
    }
    let address = |(&slot, place): (&usize, &places::Place)| {
        let [first, distance] = [slot, slot + 1].map(|position| services::word(frame, position, true));
        let first = first.read(&mut b, Scalar::I64.into());
        if !place.is_slab {
            return first;
        }
        let (distance, worker) = (distance.read(&mut b, Scalar::I64.into()), services::worker(&mut b));
        let offset = b.mul(distance, worker);
        b.add(first, offset)
    };
    let addresses: Vec<Value> = slots.iter().zip(&places.operands).map(address).collect();
    let mut c = Copier::new(function, &facts, &mut b);
    c.set_inputs(&arguments, &addresses);
    Lower { c, places, notes, convention, tables, frame, slots, stack: locals::Stack::default() }.run();
    finish(b, if is_callee { &function.results } else { &[] })
}

/// In the new function, an array is the address of its first cell.
struct Lower<'a> {
    c: Copier<'a>,
    places: &'a Places,
    notes: &'a Notes,
    convention: Convention,
    tables: &'a mut Tables,
    frame: Value,
    slots: Vec<usize>,
    stack: locals::Stack,
}

impl Lower<'_> {
    /// The word that is `position` past the address of an operand in the frame.
    fn operand_word(&mut self, array: Value, position: usize) -> Value {
        let Def::Operand(slot) = self.c.old[array].def else { unreachable!("a local array's lengths are values") };
        services::word(self.frame, self.slots[slot as usize] + 1 + position, true).read(self.c.b, Scalar::I64.into())
    }

    fn lowered(&mut self, inst: &Inst, args: &[Value]) -> Option<Values> {
        let (old, b) = (self.c.old, &mut *self.c.b);
        let result = match &inst.op {
            Op::AddressOf => args[0],
            &Op::Dim(axis) => self.operand_word(inst.args[0], axis.into()),
            &Op::Stride(axis) => self.operand_word(inst.args[0], old.array(inst.args[0]).1 + usize::from(axis)),
            // A task's large arrays are the entry's, and a called function has only small ones.
            &Op::Local(element) if self.convention == Convention::Entry && !self.stack.takes(old, inst) => {
                let code = self.tables.code_of(&Arc::new(locals::no_memory()));
                locals::allocate(b, element, args, code)
            }
            Op::Local(_) => b.value(Op::Stack(locals::fixed_bytes(old, inst)?.max(1) as u32), &[], Scalar::I64),
            Op::Libm(libm) => {
                let address = services::libm_address(b, self.tables.libm.number(libm));
                return Some(b.call_foreign(libm.signature(), address, args));
            }
            Op::Call(Callee::Function(callee)) => {
                return Some(b.call(Callee::Routine(self.tables.routine_of(callee)), args, &callee.results));
            }
            Op::Print(print) => {
                services::print(b, self.tables.prints.number(print), args);
                return Some(Values::new());
            }
            Op::Check(fault) => {
                if self.places.logs {
                    services::give_up_unless(b, args[0]);
                } else {
                    services::fail_unless(b, args[0], self.tables.code_of(fault), &args[1..]);
                }
                return Some(Values::new());
            }
            _ => return None,
        };
        Some(Values::from_slice(&[result]))
    }
}

impl<'a> Pass<'a> for Lower<'a> {
    copier_field!();

    fn inst(&mut self, inst: &'a Inst) -> Flow {
        let results = if inst.op.is_construct() { None } else { self.lowered(inst, &self.c.all(&inst.args)) };
        let Some(results) = results else { return self.copy(inst) };
        self.c.set_all(&inst.results, &results);
        GO_ON
    }

    fn region(&mut self, region: RegionId) {
        let owner = self.c.facts.owner(region).map(|owner| &self.c.old[owner].op);
        if matches!(owner, Some(Op::Loop(header)) if !self.notes[header.id].is_brief || !header.is_counted()) {
            self.c.b.push(Op::Poll, &[], &[]);
        }
        self.copy_region(region);
    }

    fn jump(&mut self, label: Label, mut values: Values) {
        if label == Function::RETURN && self.convention != Convention::Callee {
            services::set_payload(self.c.b, &std::mem::take(&mut values));
        }
        self.c.b.jump(self.c.label(label), &values);
    }
}
