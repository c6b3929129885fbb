//! A scheduled function as basic blocks, which is how every code generator lays out control flow.
//!
//! Counted loops are tested at the bottom, behind a guard. Each target of a branch is a block that nothing else
//! reaches.

use crate::{
    Binary, Compare, Exit, Function, Inst, InstId, Label, Loop, LoopKind, Op, RegionId, Scalar, Unary, Value, Values,
};

/// The blocks of one function. A block or a cycle is named by its position.
pub struct Graph {
    pub blocks: Vec<Block>,
    /// The blocks that can be reached: the entry first, and each before those that it reaches other than by repeating.
    pub order: Vec<usize>,
    pub cycles: Vec<Cycle>,
}

#[derive(Default)]
pub struct Block {
    pub params: Values,
    /// None is a construct.
    pub insts: Vec<InstId>,
    pub end: End,
    /// It leads to failure or out of a loop, or deals with a NaN, so it should not lie in the way of the others.
    pub aside: bool,
    /// The innermost loop that repeats it.
    pub cycle: Option<usize>,
}

/// A loop.
pub struct Cycle {
    /// The one block that enters it, by a jump to `head`.
    pub preheader: usize,
    pub head: usize,
    pub body: RegionId,
    pub is_innermost: bool,
}

/// How a block ends.
#[derive(Clone, Default)]
pub enum End {
    Jump(usize, Values),
    Branch {
        test: Test,
        then: usize,
        otherwise: usize,
    },
    Repeat(Repeat),
    Return(Values),
    #[default]
    Fail,
}

#[derive(Clone, Copy)]
pub enum Test {
    /// A `Bool` is true.
    Holds(Value),
    /// The first of two signed `I64`s is the lesser.
    Less(Value, Value),
}

/// Adds `step` to `index`. While that is below `stop` it goes to `head` with `carried`; then `carried` goes to `done`.
#[derive(Clone)]
pub struct Repeat {
    pub index: Value,
    pub step: u32,
    pub stop: Value,
    pub carried: Values,
    pub head: usize,
    pub done: usize,
}

impl Graph {
    pub fn of(function: &Function) -> Graph {
        let mut flattener = Flattener {
            function,
            graph: Graph { blocks: Vec::new(), order: Vec::new(), cycles: Vec::new() },
            places: vec![Place { end: End::Return(Values::new()), jumps: 0, cycle: None }; function.label_count()],
            current: 0,
            cycle: None,
        };
        let entry = flattener.new_block(&[]);
        flattener.enter(entry);
        flattener.region(Function::BODY);
        flattener.graph.set_failures_aside();
        flattener.graph.put_off_next_values(function);
        flattener.graph
    }

    fn set_failures_aside(&mut self) {
        let mut fails = vec![false; self.blocks.len()];
        for &id in self.order[1..].iter().rev() {
            fails[id] = match self.blocks[id].end {
                End::Fail => true,
                End::Jump(target, _) => fails[target],
                End::Branch { then, otherwise, .. } => fails[then] && fails[otherwise],
                End::Repeat(_) | End::Return(_) => false,
            };
            self.blocks[id].aside |= fails[id];
        }
    }

    /// Makes each value for a loop's next pass after the last use of the one it replaces, where nothing needs it
    /// sooner. The two can then have one register, and going round the loop copies nothing.
    fn put_off_next_values(&mut self, function: &Function) {
        let mut replaces = vec![None; function.value_count()];
        // The places of each value's first and last uses, counting through the blocks in order.
        let mut uses = vec![(usize::MAX, 0); function.value_count()];
        let mut place = 0;
        for block in self.order.iter().map(|&id| &self.blocks[id]) {
            for &inst in &block.insts {
                function[inst].args.iter().for_each(|arg| uses[arg.index()] = (uses[arg.index()].0.min(place), place));
                place += 1;
            }
            if let End::Jump(head, next) | End::Repeat(Repeat { head, carried: next, .. }) = &block.end
                && block.cycle.is_some_and(|cycle| self.cycles[cycle].head == *head)
            {
                let pairs = next.iter().rev().zip(self.blocks[*head].params.iter().rev());
                pairs.for_each(|(next, &param)| replaces[next.index()] = Some(param));
            }
        }
        let mut places = 0..0;
        for &id in &self.order {
            let insts = &mut self.blocks[id].insts;
            places = places.end..places.end + insts.len();
            let later_place = |inst: &Inst| {
                let &[next] = &inst.results[..] else { return None };
                let last_use = uses[replaces[next.index()]?.index()].1;
                (inst.op.is_pure() && last_use < uses[next.index()].0.min(places.end)).then_some(last_use)
            };
            let key = |(place, &inst): (usize, &InstId)| match later_place(&function[inst]) {
                Some(later) if later > place => (2 * later + 1, inst),
                _ => (2 * place, inst),
            };
            let mut keyed: Vec<_> = places.clone().zip(insts.iter()).map(key).collect();
            keyed.sort_by_key(|&(key, _)| key);
            insts.iter_mut().zip(keyed).for_each(|(slot, (_, inst))| *slot = inst);
        }
    }
}

/// What a jump to a label does.
#[derive(Clone)]
struct Place {
    /// The jump's end of block, without its values.
    end: End,
    jumps: u32,
    /// The loop in which the jump lands.
    cycle: Option<usize>,
}

struct Flattener<'a> {
    function: &'a Function,
    graph: Graph,
    places: Vec<Place>,
    current: usize,
    cycle: Option<usize>,
}

impl Flattener<'_> {
    fn new_block(&mut self, params: &[Value]) -> usize {
        self.graph.blocks.push(Block { params: Values::from_slice(params), ..Block::default() });
        self.graph.blocks.len() - 1
    }

    fn enter(&mut self, id: usize) {
        let block = &mut self.graph.blocks[id];
        block.cycle = self.cycle.filter(|_| !block.aside);
        self.graph.order.push(id);
        self.current = id;
    }

    fn end(&mut self, end: End) {
        self.graph.blocks[self.current].end = end;
    }

    fn place(&mut self, label: Label, end: End) {
        self.places[label.index()] = Place { end, jumps: 0, cycle: self.cycle };
    }

    fn region(&mut self, region: RegionId) {
        let function = self.function;
        for &id in &function[region].insts {
            let inst = &function[id];
            let goes_on = match inst.op {
                Op::If { label, then, otherwise } => {
                    self.joined(label, inst, |f| f.fork(inst.args[0], then, otherwise))
                }
                Op::Block { label, body } => self.joined(label, inst, |f| f.region(body)),
                Op::Loop(header) => self.repeated(header, inst),
                _ => {
                    self.graph.blocks[self.current].insts.push(id);
                    true
                }
            };
            if !goes_on {
                return;
            }
        }
        self.exit(&function[region].exit);
    }

    fn exit(&mut self, exit: &Exit) {
        let Exit::Jump(label, values) = exit else { return self.end(End::Fail) };
        let place = &mut self.places[label.index()];
        place.jumps += 1;
        let mut end = place.end.clone();
        if let End::Jump(_, passed) | End::Return(passed) | End::Repeat(Repeat { carried: passed, .. }) = &mut end {
            passed.clone_from(values);
        }
        self.end(end);
    }

    /// Lays out a construct that is left by its label, and answers whether anything leaves it that way.
    fn joined(&mut self, label: Label, inst: &Inst, inside: impl FnOnce(&mut Self)) -> bool {
        let join = self.new_block(&inst.results);
        self.place(label, End::Jump(join, Values::new()));
        inside(self);
        let last = &self.graph.blocks[self.current];
        let falls_in = matches!(last.end, End::Jump(target, _) if target == join) && last.cycle == self.cycle;
        match self.places[label.index()].jumps {
            0 => return false,
            1 if falls_in && inst.results.is_empty() && !last.aside => {}
            _ => self.enter(join),
        }
        true
    }

    fn fork(&mut self, condition: Value, then: RegionId, otherwise: RegionId) {
        let arms = [(then, self.finds_nan(condition)), (otherwise, false)].map(|(region, is_rare)| {
            let is_straight = !self.function[region].insts.iter().any(|&id| self.function[id].op.is_construct());
            let block = self.new_block(&[]);
            self.graph.blocks[block].aside = is_straight && (is_rare || self.strays(region));
            block
        });
        self.branch(condition, arms[0], arms[1]);
        for (block, region) in [(arms[0], then), (arms[1], otherwise)] {
            self.enter(block);
            self.region(region);
        }
    }

    /// Whether an arm ends in failure or out of the current loop.
    fn strays(&self, region: RegionId) -> bool {
        match self.function[region].exit {
            Exit::Fail => true,
            Exit::Jump(label, _) => self.places[label.index()].cycle != self.cycle,
        }
    }

    /// Whether a condition holds only of a NaN. Where it joins several tests, the first speaks for all.
    fn finds_nan(&self, condition: Value) -> bool {
        let mut makers = std::iter::successors(self.function.maker(condition), |inst| match inst.op {
            Op::Any | Op::Binary(Binary::And | Binary::Or) => self.function.maker(inst.args[0]),
            _ => None,
        })
        .take(8);
        makers.any(|inst| inst.op == Op::Compare(Compare::Ne) && inst.args[0] == inst.args[1])
    }

    /// Branches on a condition. Where it joins two tests that nearly always pass, each gets a branch of its own.
    fn branch(&mut self, condition: Value, then: usize, otherwise: usize) {
        let maker = self.function.maker(condition);
        let [then_aside, otherwise_aside] = [then, otherwise].map(|block| self.graph.blocks[block].aside);
        match maker.map(|inst| (&inst.op, &inst.args[..])) {
            Some((Op::Unary(Unary::Not), &[opposite])) => self.branch(opposite, otherwise, then),
            Some((Op::Binary(Binary::And), &[a, b])) if otherwise_aside && self.are_fresh_tests(a, b) => {
                self.branch_twice([a, b], [then, otherwise], 1)
            }
            Some((Op::Binary(Binary::Or), &[a, b])) if then_aside && self.are_fresh_tests(a, b) => {
                self.branch_twice([a, b], [then, otherwise], 0)
            }
            _ => self.end(End::Branch { test: Test::Holds(condition), then, otherwise }),
        }
    }

    /// Whether both are comparisons that the current loop makes anew on each pass.
    fn are_fresh_tests(&self, a: Value, b: Value) -> bool {
        let Some(cycle) = self.cycle else { return false };
        [a, b].into_iter().all(|value| {
            self.function.scalar(value) == Scalar::Bool
                && self.function.maker(value).is_some_and(|inst| matches!(inst.op, Op::Compare(_)))
                && self.function.encloses(self.graph.cycles[cycle].body, self.function.home(value))
        })
    }

    /// Either condition may choose `targets[shared]`; it takes both to choose the other.
    fn branch_twice(&mut self, conditions: [Value; 2], targets: [usize; 2], shared: usize) {
        let second = self.new_block(&[]);
        for (condition, onward) in [(conditions[0], second), (conditions[1], targets[1 - shared])] {
            let edge = self.new_block(&[]);
            self.graph.blocks[edge].aside = true;
            let arms = if shared == 0 { [edge, onward] } else { [onward, edge] };
            self.branch(condition, arms[0], arms[1]);
            self.enter(edge);
            self.end(End::Jump(targets[shared], Values::new()));
            if onward == second {
                self.enter(second);
            }
        }
    }

    /// Lays out a loop, and answers whether it is ever left at its end.
    fn repeated(&mut self, header: Loop, inst: &Inst) -> bool {
        let params = &self.function[header.body].params;
        let head = self.new_block(params);
        let carried = Values::from_slice(&inst.args[header.bounds()..]);
        let LoopKind::Counted { step } = header.kind else {
            self.cycle(header, head, carried, End::Jump(head, Values::new()));
            return false;
        };
        let (start, stop, done) = (inst.args[0], inst.args[1], self.new_block(&inst.results));
        let constant_bounds = self.function.integer(start).zip(self.function.integer(stop));
        let guarded = constant_bounds.is_none_or(|(start, stop)| start >= stop);
        if guarded {
            let (then, otherwise) = (self.new_block(&[]), self.new_block(&[]));
            self.graph.blocks[otherwise].aside = true;
            self.end(End::Branch { test: Test::Less(start, stop), then, otherwise });
            self.enter(otherwise);
            self.end(End::Jump(done, carried.clone()));
            self.enter(then);
        }
        let again = End::Repeat(Repeat { index: params[0], step, stop, carried: Values::new(), head, done });
        self.cycle(header, head, std::iter::once(start).chain(carried).collect(), again);
        let goes_on = guarded || self.places[header.label.index()].jumps > 0;
        if goes_on {
            self.enter(done);
        }
        goes_on
    }

    fn cycle(&mut self, header: Loop, head: usize, first: Values, again: End) {
        self.end(End::Jump(head, first));
        let outer = self.cycle.replace(self.graph.cycles.len());
        self.graph.cycles.push(Cycle { preheader: self.current, head, body: header.body, is_innermost: true });
        if let Some(outer) = outer {
            self.graph.cycles[outer].is_innermost = false;
        }
        self.place(header.label, again);
        self.enter(head);
        self.region(header.body);
        self.cycle = outer;
    }
}
