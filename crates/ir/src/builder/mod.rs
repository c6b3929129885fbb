//! The one way to make IR.
//!
//! Instructions go to the end of the *current region*. A construct is added once its regions are made, so while they
//! are open, whatever is added to a region around them comes before the construct. Any region may be made current again
//! to add to it, which lets a frontend convert values on each path once it knows what they meet.

mod control;
mod identities;
mod memory;
mod operations;

use std::ops::Deref;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::smallvec;

pub use control::OpenLoop;

use crate::{
    Def, Effects, Exit, Function, Inst, InstId, Op, Operand, Region, RegionId, Scalar, Site, Type, Value, ValueData,
    Values,
};

/// Makes a [`Function`], folding constants and identities as it goes. It dereferences to the function so far.
pub struct Builder {
    function: Function,
    current: RegionId,
    site: Option<Arc<Site>>,
    leaves: FxHashMap<(Type, Def), Value>,
    /// The latest of each pure instruction, where they are shared.
    shared: Option<FxHashMap<(Op, Values, Type), InstId>>,
}

impl Deref for Builder {
    type Target = Function;

    #[inline]
    fn deref(&self) -> &Function {
        &self.function
    }
}

impl Builder {
    pub fn new(name: impl Into<String>) -> Builder {
        let body = Region {
            params: Values::new(),
            insts: Vec::new(),
            exit: Exit::Jump(Function::RETURN, Values::new()),
            parent: None,
            depth: 0,
            is_loop_body: false,
        };
        let function = Function {
            name: name.into(),
            arguments: Vec::new(),
            operands: Vec::new(),
            results: Vec::new(),
            values: Vec::new(),
            insts: Vec::new(),
            regions: vec![body],
            labels: 1,
            effects: Effects::default(),
        };
        Builder { function, current: Function::BODY, site: None, leaves: FxHashMap::default(), shared: None }
    }

    /// A builder that also makes each pure instruction once, outside the loops that it does not depend on. Its user
    /// must not add to the regions of a construct that has been added.
    pub fn sharing(name: impl Into<String>) -> Builder {
        Builder { shared: Some(FxHashMap::default()), ..Builder::new(name) }
    }

    /// Makes room for about as much as another function holds.
    pub fn reserve_like(&mut self, other: &Function) {
        self.function.values.reserve(other.values.len());
        self.function.insts.reserve(other.insts.len());
        self.function.regions.reserve(other.regions.len());
        self.shared.iter_mut().for_each(|shared| shared.reserve(other.insts.len()));
    }

    /// Ends the function, whose jumps to [`Function::RETURN`] give `results`. The body returns nothing unless it was
    /// given another exit.
    pub fn finish(mut self, results: &[Scalar]) -> Function {
        self.function.results = results.to_vec();
        self.function.effects = self.function.find_effects();
        self.function
    }

    /// Declares the next scalar argument.
    pub fn add_argument(&mut self, scalar: Scalar) -> Value {
        self.function.arguments.push(scalar);
        self.argument(self.arguments.len() - 1)
    }

    pub fn argument(&mut self, position: usize) -> Value {
        self.leaf(self.arguments[position].into(), Def::Argument(position as u32))
    }

    /// Declares the next array operand.
    pub fn add_operand(&mut self, operand: Operand) -> Value {
        self.function.operands.push(operand);
        self.operand(self.operands.len() - 1)
    }

    pub fn operand(&mut self, slot: usize) -> Value {
        self.leaf(Scalar::Array.into(), Def::Operand(slot as u32))
    }

    pub fn context(&mut self) -> Value {
        self.leaf(Scalar::I64.into(), Def::Context)
    }

    /// A constant with `bits` in every lane.
    pub fn bits(&mut self, ty: impl Into<Type>, bits: u64) -> Value {
        let ty = ty.into();
        self.leaf(ty, Def::Const(ty.scalar.canonical(bits)))
    }

    pub fn int(&mut self, ty: impl Into<Type>, value: i64) -> Value {
        self.bits(ty, value as u64)
    }

    /// An `I64` constant.
    pub fn i64(&mut self, value: i64) -> Value {
        self.int(Scalar::I64, value)
    }

    /// A float constant, rounded to its type.
    pub fn float(&mut self, ty: impl Into<Type>, value: f64) -> Value {
        let ty = ty.into();
        self.bits(ty, crate::evaluate::real_bits(ty.scalar, value))
    }

    pub fn boolean(&mut self, value: bool) -> Value {
        self.bits(Scalar::Bool, value.into())
    }

    /// Names a value for listings, unless it is a constant or has a name.
    pub fn set_name(&mut self, value: Value, name: impl Into<Arc<str>>) {
        let data = &mut self.function.values[value.index()];
        if data.name.is_none() && !matches!(data.def, Def::Const(_)) {
            data.name = Some(name.into());
        }
    }

    /// Says where the instructions that follow were written, and answers the site that held before.
    pub fn set_site(&mut self, site: Option<Arc<Site>>) -> Option<Arc<Site>> {
        std::mem::replace(&mut self.site, site)
    }

    pub fn current(&self) -> RegionId {
        self.current
    }

    /// Makes a region current, and answers the one that was.
    pub fn switch_to(&mut self, region: RegionId) -> RegionId {
        std::mem::replace(&mut self.current, region)
    }

    /// Runs `build` with `region` current.
    pub fn within<T>(&mut self, region: RegionId, build: impl FnOnce(&mut Builder) -> T) -> T {
        let outer = self.switch_to(region);
        let built = build(self);
        self.switch_to(outer);
        built
    }

    /// Adds an instruction with one result, or finds a value that is the same.
    pub fn value(&mut self, op: Op, args: &[Value], ty: impl Into<Type>) -> Value {
        self.push(op, args, &[ty.into()])[0]
    }

    /// Adds an instruction, or finds values that are the same as its results.
    pub fn push(&mut self, op: Op, args: &[Value], types: &[Type]) -> Values {
        if let [ty] = types
            && let Some(same) = self.simpler(&op, args, *ty)
        {
            return smallvec![same];
        }
        if matches!(op, Op::Check(_)) && self.integer(args[0]) == Some(1) {
            return Values::new();
        }
        let Some(shared) = self.shared.as_ref().filter(|_| op.is_pure() && !types.is_empty()) else {
            let inst = self.append(self.current, op, args, types);
            return self[inst].results.clone();
        };
        let key = (op, Values::from_slice(args), types[0]);
        if let Some(&inst) = shared.get(&key).filter(|&&inst| self.encloses(self[inst].region, self.current)) {
            return self[inst].results.clone();
        }
        let inst = self.append(self.outside_loops(args), key.0.clone(), args, types);
        self.shared.get_or_insert_default().insert(key, inst);
        self[inst].results.clone()
    }

    /// The region just outside the outermost loop in which none of `args` is made, or else the current one.
    fn outside_loops(&self, args: &[Value]) -> RegionId {
        let floor = args.iter().map(|&arg| self[self.home(arg)].depth).max().unwrap_or(0);
        let (mut place, mut region) = (self.current, self.current);
        while let Some(parent) = self[region].parent.filter(|_| self[region].depth > floor) {
            if self[region].is_loop_body {
                place = parent;
            }
            region = parent;
        }
        place
    }

    fn append(&mut self, region: RegionId, op: Op, args: &[Value], types: &[Type]) -> InstId {
        let id = InstId(self.function.insts.len() as u32);
        let results = (0..).zip(types).map(|(position, &ty)| self.new_value(ty, Def::Result(id, position))).collect();
        self.function.insts.push(Inst { op, args: Values::from_slice(args), results, region, site: self.site.clone() });
        self.function.regions[region.index()].insts.push(id);
        id
    }

    fn new_value(&mut self, ty: Type, def: Def) -> Value {
        self.function.values.push(ValueData { ty, def, name: None });
        Value(self.function.values.len() as u32 - 1)
    }

    fn leaf(&mut self, ty: Type, def: Def) -> Value {
        if let Some(&value) = self.leaves.get(&(ty, def)) {
            return value;
        }
        let value = self.new_value(ty, def);
        self.leaves.insert((ty, def), value);
        value
    }
}
