//! A function: arenas of values, instructions and regions, with typed indices into them.

use std::hash::{Hash, Hasher};
use std::ops::Index;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::{Callee, Effects, Element, Op, Scalar, Type};

macro_rules! indices {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub(crate) u32);

        impl $name {
            /// The position in its arena, for side tables.
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

indices! {
    /// An SSA value.
    Value,
    /// An instruction.
    InstId,
    /// A run of instructions with one exit.
    RegionId,
    /// The name of a construct, for jumps.
    Label,
}

pub type Values = SmallVec<[Value; 4]>;

/// Where a value comes from. The first four kinds belong to no region, and may be used anywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Def {
    /// [Canonical](Scalar::canonical) bits, in every lane.
    Const(u64),
    Argument(u32),
    /// A position in [`Function::operands`].
    Operand(u32),
    /// Scheduled IR: the address of this thread's [`Context`](crate::abi::Context).
    Context,
    /// One of an instruction's results.
    Result(InstId, u32),
    /// One of a loop body's parameters.
    Param(RegionId, u32),
}

#[derive(Clone, Debug)]
pub struct ValueData {
    pub ty: Type,
    pub def: Def,
    /// What the source called it.
    pub name: Option<Arc<str>>,
}

/// A place in the source, for messages.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Site {
    pub file: Arc<str>,
    pub line: u32,
    /// From 0.
    pub column: u32,
    /// The construct as it was written, such as `values[i - 1]`.
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub args: Values,
    pub results: Values,
    pub region: RegionId,
    pub site: Option<Arc<Site>>,
}

/// How a region ends.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Exit {
    /// To the label of a construct around the region, or to [`Function::RETURN`].
    Jump(Label, Values),
    /// The call ends as failed. In typed IR control never gets here: the region ends in a check that cannot hold, or in
    /// a construct that is never left at its end.
    Fail,
}

#[derive(Clone, Debug)]
pub struct Region {
    pub params: Values,
    pub insts: Vec<InstId>,
    pub exit: Exit,
    pub parent: Option<RegionId>,
    /// How many regions are around it.
    pub depth: u32,
    pub is_loop_body: bool,
}

/// An array that each call supplies.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    pub name: String,
    pub element: Element,
    /// 0 for a single cell.
    pub rank: u8,
    /// The function is the work of one cell of an element-wise pass, and sees this array as that cell, at rank 0. The
    /// engine broadcasts the walked arrays and supplies the loops.
    pub walked: bool,
    /// The cell is a variable of the caller's whose real sum may be regrouped.
    pub licensed_sum: bool,
}

impl Operand {
    pub fn indexed(name: impl Into<String>, element: Element, rank: u8) -> Operand {
        Operand { name: name.into(), element, rank, walked: false, licensed_sum: false }
    }

    pub fn walked(name: impl Into<String>, element: Element) -> Operand {
        Operand { walked: true, ..Operand::indexed(name, element, 0) }
    }
}

/// A kernel, or a function that one calls.
///
/// The arenas may hold entries that nothing refers to; the function is what can be reached from [`Function::BODY`].
/// Equality and hashing ignore names and sites.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub arguments: Vec<Scalar>,
    pub operands: Vec<Operand>,
    pub results: Vec<Scalar>,
    pub(crate) values: Vec<ValueData>,
    pub(crate) insts: Vec<Inst>,
    pub(crate) regions: Vec<Region>,
    pub(crate) labels: u32,
    pub(crate) effects: Effects,
}

impl Function {
    pub const BODY: RegionId = RegionId(0);
    /// A jump here returns.
    pub const RETURN: Label = Label(0);

    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    pub fn region_count(&self) -> usize {
        self.regions.len()
    }

    pub fn label_count(&self) -> usize {
        self.labels as usize
    }

    /// Every value in the arena, in order of creation.
    pub fn values(&self) -> impl Iterator<Item = Value> + use<> {
        (0..self.values.len() as u32).map(Value)
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self[value].ty
    }

    #[inline]
    pub fn scalar(&self, value: Value) -> Scalar {
        self[value].ty.scalar
    }

    /// The canonical bits of a constant.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<u64> {
        match self[value].def {
            Def::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The signed value of an integer constant, or 0 or 1 for a boolean one.
    #[inline]
    pub fn integer(&self, value: Value) -> Option<i64> {
        self.constant(value).filter(|_| !self.scalar(value).is_float()).map(|bits| bits as i64)
    }

    /// The value of a float constant.
    pub fn real(&self, value: Value) -> Option<f64> {
        let scalar = self.scalar(value);
        self.constant(value).filter(|_| scalar.is_float()).map(|bits| crate::evaluate::real(scalar, bits))
    }

    /// The instruction that makes a value.
    #[inline]
    pub fn maker(&self, value: Value) -> Option<&Inst> {
        match self[value].def {
            Def::Result(inst, _) => Some(&self[inst]),
            _ => None,
        }
    }

    /// The region in which a value comes to be; the body for one that may be used anywhere.
    #[inline]
    pub fn home(&self, value: Value) -> RegionId {
        match self[value].def {
            Def::Result(inst, _) => self[inst].region,
            Def::Param(region, _) => region,
            _ => Function::BODY,
        }
    }

    /// Whether `inner` is `outer` or lies within it.
    pub fn encloses(&self, outer: RegionId, mut inner: RegionId) -> bool {
        while let Some(parent) = self[inner].parent.filter(|_| self[inner].depth > self[outer].depth) {
            inner = parent;
        }
        inner == outer
    }

    /// The element type and rank of an array value.
    ///
    /// # Panics
    /// If the value is no array.
    pub fn array(&self, array: Value) -> (Element, usize) {
        match (self[array].def, self.maker(array)) {
            (Def::Operand(slot), _) => {
                let operand = &self.operands[slot as usize];
                (operand.element, operand.rank as usize)
            }
            (_, Some(Inst { op: Op::Local(element), args, .. })) => (*element, args.len()),
            _ => panic!("{array:?} is not an array"),
        }
    }

    /// Calls `visit` on each instruction in `region`, a construct before those inside it.
    pub fn walk<'a>(&'a self, region: RegionId, visit: &mut impl FnMut(InstId, &'a Inst)) {
        for &id in &self[region].insts {
            visit(id, &self[id]);
            self[id].op.regions().for_each(|inner| self.walk(inner, visit));
        }
    }

    /// Whether `test` holds of any instruction.
    pub fn any(&self, test: impl Fn(&Inst) -> bool) -> bool {
        let mut found = false;
        self.walk(Function::BODY, &mut |_, inst| found = found || test(inst));
        found
    }

    /// The effects of calling it. A recursive function can fail, by running out of stack.
    pub fn effects(&self) -> Effects {
        self.effects
    }

    pub(crate) fn find_effects(&self) -> Effects {
        let mut effects = Effects::default();
        self.walk(Function::BODY, &mut |_, inst| match inst.op {
            Op::Call(Callee::Itself) => effects.fails = true,
            _ => effects |= inst.op.effects(),
        });
        effects
    }

    fn identity(&self) -> impl Hash + PartialEq {
        let values: Vec<_> = self.values.iter().map(|value| (value.ty, value.def)).collect();
        let insts: Vec<_> = self.insts.iter().map(|inst| (&inst.op, &inst.args)).collect();
        let regions: Vec<_> = self.regions.iter().map(|region| (&region.insts, &region.exit)).collect();
        (&self.arguments, &self.operands, &self.results, values, insts, regions)
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Function) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

macro_rules! arenas {
    ($($key:ident => $field:ident: $entry:ident,)*) => {$(
        impl Index<$key> for Function {
            type Output = $entry;

            #[inline]
            fn index(&self, key: $key) -> &$entry {
                &self.$field[key.index()]
            }
        }
    )*};
}

arenas! {
    Value => values: ValueData,
    InstId => insts: Inst,
    RegionId => regions: Region,
}
