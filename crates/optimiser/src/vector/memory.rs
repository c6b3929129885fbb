//! Loads and stores in lanes. An inactive lane stores nothing, and loads only what is known to exist.

use carray_jit_ir::{Access, Address, Binary, Element, Inst, Op, Scalar, Shuffle, Value, Values};

use super::Vectorise;
use super::values::Form;
use crate::analysis::aliasing::Touch;
use crate::lower::places::Location;
use crate::lower::services;
use crate::rewrite::Pass;

/// The cells that the lanes name.
struct Cells {
    array: Value,
    element: Element,
    subscripts: Vec<Form>,
    /// The cells from one lane to the next, if that is a constant.
    step: Option<i64>,
    /// Every lane's cell exists, whether or not the lane is active.
    are_there: bool,
    /// The array has a cell for each lane, which no other thread can see.
    is_private: bool,
    frozen: bool,
}

impl Vectorise<'_> {
    /// A local array gets one more axis, the last, with a cell for each lane.
    pub(super) fn local(&mut self, inst: &Inst, element: Element) {
        let mut lengths = self.c.all(&inst.args);
        lengths.push(self.c.b.i64(self.lanes.width.into()));
        let array = self.c.b.local(element, &lengths);
        self.define(inst.results[0], Form::Uniform(array));
    }

    fn cells(&mut self, access: Access, touch: &Touch) -> Cells {
        let (old, shapes) = (self.c.old, &self.lanes.shapes);
        let (is_private, step) = (!shapes.is_uniform(touch.array), self.places.step_in_cells(old, shapes, touch));
        let mut subscripts: Vec<Form> = touch.subscripts.iter().map(|&subscript| self.form(subscript)).collect();
        // The ranges that made the access speculable do not bound what an inactive lane of a vector holds.
        let is_bounded = |&value: &Value| shapes.is_uniform(value) || !(shapes.varies(value) || self.lanes.overruns);
        let are_there = self.is_full() || (access.speculable && touch.subscripts.iter().all(is_bounded));
        if is_private {
            subscripts.push(Form::Affine { first: self.c.b.i64(0), step: self.c.b.i64(1) });
        }
        let array = self.lane_of(self.form(touch.array), 0);
        Cells {
            array,
            element: old.array(touch.array).0,
            subscripts,
            step,
            are_there,
            is_private,
            frozen: access.frozen && are_there,
        }
    }

    fn locate(&mut self, cells: &Cells, lane: u32) -> Location {
        let lines: Option<Vec<_>> = cells.subscripts.iter().map(|&form| self.line_of(form)).collect();
        let Some(lines) = lines.filter(|_| cells.step.is_none() && lane > 0) else {
            let subscripts: Values = cells.subscripts.iter().map(|&form| self.lane_of(form, lane)).collect();
            return self.places.locate(self.c.b, cells.array, &subscripts, cells.frozen);
        };
        // A stride that only the call knows: four lanes share a base, and all share three multiples of the stride.
        let Location { address, args } = self.locate(cells, 0);
        let b = &mut *self.c.b;
        let mut step = b.i64(0);
        for (axis, (_, subscript_step)) in lines.into_iter().enumerate() {
            let stride = self.places.stride(b, cells.array, axis);
            let bytes = b.mul(stride, subscript_step);
            step = b.add(step, bytes);
        }
        let first = Location { address: Address { offset: 0, ..address }, args }.sum(b);
        let [far, near] = [lane & !3, lane & 3].map(|lanes| b.with_int(Binary::Mul, step, lanes.into()));
        let args = match (b.add(first, far), lane & 3) {
            (base, 0) => Values::from_slice(&[base]),
            (base, _) => Values::from_slice(&[base, near]),
        };
        Location { address: Address { scale: args.len() as u8 - 1, ..address }, args }
    }

    /// The location if `is_wanted`, and otherwise somewhere harmless.
    fn or_sink(&mut self, location: Location, is_wanted: Value) -> Location {
        if self.c.b.integer(is_wanted) == Some(1) {
            return location;
        }
        let (address, sink) = (location.sum(self.c.b), services::sink(self.c.b));
        Location::at(self.c.b.select(is_wanted, address, sink))
    }

    pub(super) fn load(&mut self, inst: &Inst, access: Access, touch: &Touch) {
        if let Some(folded) =
            self.places.folded_run(self.c.old, &self.lanes.shapes, touch).filter(|_| !self.lanes.overruns)
        {
            return self.load_folded(inst, touch, &folded);
        }
        let cells = self.cells(access, touch);
        let parts: Vec<Form> = if cells.step == Some(0) {
            let is_wanted = if cells.are_there { self.c.b.boolean(true) } else { self.any_active() };
            let cell = self.locate(&cells, 0);
            let cell = self.or_sink(cell, is_wanted);
            self.read_cell(&cell, cells.element).into_iter().map(Form::Uniform).collect()
        } else {
            let is_whole = self.is_one_run(&cells, cells.are_there);
            self.branch(is_whole, |pass| pass.read_run(&cells), |pass| pass.gather(&cells))
                .into_iter()
                .map(Form::Vector)
                .collect()
        };
        inst.results.iter().zip(parts).for_each(|(&result, part)| self.define(result, part));
    }

    /// Reads cells that all exist, with this form for the last subscript. An affine one steps by one cell.
    pub(super) fn read_along(&mut self, touch: &Touch, last: Form) -> Values {
        let mut cells = Cells { are_there: true, ..self.cells(Access::default(), touch) };
        cells.subscripts[touch.subscripts.len() - 1] = last;
        if matches!(last, Form::Vector(_)) {
            self.gather(&cells)
        } else {
            self.read_run(&Cells { step: Some(1), ..cells })
        }
    }

    pub(super) fn store(&mut self, access: Access, touch: &Touch) {
        let cells = self.cells(access, touch);
        let mut stored: Vec<Form> = touch.stored.iter().map(|&part| self.form(part)).collect();
        let blends = cells.is_private && cells.are_there && cells.step == Some(1) && !self.is_full();
        if blends {
            for (part, kept) in stored.iter_mut().zip(self.read_run(&cells)) {
                let new = self.widen(*part);
                *part = Form::Vector(self.c.b.select(self.lanes.mask(), new, kept));
            }
        }
        let is_whole = self.is_one_run(&cells, blends);
        let scatter = |pass: &mut Self| {
            let is_wanted = pass.any_active();
            pass.branch(is_wanted, |pass| pass.scatter(&cells, &stored), |_| Values::new())
        };
        self.branch(is_whole, |pass| pass.write_run(&cells, &stored), scatter);
    }

    /// A read through a pointer, which only an active lane may make.
    pub(super) fn read_pointer(&mut self, inst: &Inst) {
        let Op::Read(address) = inst.op else { unreachable!("a read") };
        let (result, ty) = (inst.results[0], self.c.old.ty(inst.results[0]));
        let read = |pass: &mut Self, lane: u32, is_wanted: Value| {
            let args = inst.args.iter().map(|&arg| pass.lane_of(pass.form(arg), lane)).collect();
            pass.or_sink(Location { address, args }, is_wanted).read(pass.c.b, ty)
        };
        let form = if self.lanes.shapes.is_uniform(result) {
            let is_wanted = self.any_active();
            Form::Uniform(read(self, 0, is_wanted))
        } else {
            let one = |pass: &mut Self, lane| {
                let is_wanted = pass.is_active(lane);
                Values::from_slice(&[read(pass, lane, is_wanted)])
            };
            Form::Vector(self.each_lane(one)[0])
        };
        self.define(result, form);
    }

    /// Whether the cells are side by side and may all be touched, as they may whatever the mask if `regardless`.
    fn is_one_run(&mut self, cells: &Cells, regardless: bool) -> Value {
        match cells.step {
            Some(1 | -1) if !regardless => self.c.b.value(Op::All, &[self.lanes.mask()], Scalar::Bool),
            step => self.c.b.boolean(matches!(step, Some(1 | -1))),
        }
    }

    /// The vectors that hold a run of cells, by rising address.
    fn run_locations(&mut self, cells: &Cells) -> Vec<Location> {
        let first = self.locate(cells, if cells.step == Some(1) { 0 } else { self.lanes.width - 1 });
        let bytes = cells.element.scalar().lanes(self.lanes.width).bytes() as i32;
        (0..cells.element.parts() as i32).map(|vector| first.shifted(vector * bytes)).collect()
    }

    fn read_run(&mut self, cells: &Cells) -> Values {
        let ty = cells.element.scalar().lanes(self.lanes.width);
        let vectors: Values = self.run_locations(cells).iter().map(|location| location.read(self.c.b, ty)).collect();
        let parts = self.shuffle_pair(vectors, [Shuffle::Evens, Shuffle::Odds]);
        parts.into_iter().map(|part| self.in_memory_order(cells, part)).collect()
    }

    fn write_run(&mut self, cells: &Cells, stored: &[Form]) -> Values {
        let in_order = |&part: &Form| {
            let vector = self.widen(part);
            self.in_memory_order(cells, vector)
        };
        let parts = stored.iter().map(in_order).collect();
        let vectors = self.shuffle_pair(parts, [Shuffle::ZipLow, Shuffle::ZipHigh]);
        for (location, vector) in self.run_locations(cells).iter().zip(vectors) {
            self.places.write(self.c.b, cells.array, location, vector);
        }
        Values::new()
    }

    /// Parts the two halves of complex cells, or puts them together. One vector is left as it is.
    fn shuffle_pair(&mut self, vectors: Values, shuffles: [Shuffle; 2]) -> Values {
        let ty = self.c.b.ty(vectors[0]);
        if vectors.len() == 1 {
            vectors
        } else {
            shuffles.iter().map(|&shuffle| self.c.b.value(Op::Shuffle(shuffle), &vectors, ty)).collect()
        }
    }

    fn in_memory_order(&mut self, cells: &Cells, vector: Value) -> Value {
        if cells.step == Some(1) {
            vector
        } else {
            self.c.b.value(Op::Shuffle(Shuffle::Reverse), &[vector], self.c.b.ty(vector))
        }
    }

    fn read_cell(&mut self, cell: &Location, element: Element) -> Values {
        (0..element.parts()).map(|part| cell.part(element, part).read(self.c.b, element.scalar().into())).collect()
    }

    fn gather(&mut self, cells: &Cells) -> Values {
        self.each_lane(|pass, lane| {
            let is_wanted = if cells.are_there { pass.c.b.boolean(true) } else { pass.is_active(lane) };
            let cell = pass.locate(cells, lane);
            let cell = pass.or_sink(cell, is_wanted);
            pass.read_cell(&cell, cells.element)
        })
    }

    fn scatter(&mut self, cells: &Cells, stored: &[Form]) -> Values {
        for lane in 0..self.lanes.width {
            let (cell, is_wanted) = (self.locate(cells, lane), self.is_active(lane));
            let cell = self.or_sink(cell, is_wanted);
            for (part, &form) in stored.iter().enumerate() {
                let value = self.lane_of(form, lane);
                self.places.write(self.c.b, cells.array, &cell.part(cells.element, part), value);
            }
        }
        Values::new()
    }
}
