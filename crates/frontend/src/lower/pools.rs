//! Ruby Arrays in memory that outlive the branch or the pass that made them, as in `row = row.map { ... }`.
//!
//! The Arrays that meet share a pool, which is made once for the cell. Each is a row of it, so that only the row's
//! number passes between paths, and a new Array takes a row that no Array in reach has.

use std::rc::Rc;

use carray_jit_ir::{Fault, FaultClass, Value};

use super::choices::options_of;
use super::join::Meeting;
use super::number::{Layout, Number};
use super::value::{Array, Birthplace, Storage, Val};
use super::{Flow, Lower};

/// The most Arrays of one pool that may be in reach at once.
const MOST_ROWS: usize = 64;

pub struct Pool {
    whole: Rc<Array>,
    lengths: Vec<Value>,
    /// Each row that has been handed out, or has come through a meeting.
    taken: Vec<Value>,
}

/// Where an Array of a fixed length may have been made, if that was in the block.
fn fixed_births(value: &Val) -> Option<Vec<Birthplace>> {
    match value {
        Val::List(list) if !list.births.is_empty() => Some(list.births.clone()),
        Val::Array(array) => match array.storage {
            Storage::Listed { birth, count: None, .. } => Some(vec![birth]),
            _ => None,
        },
        _ => None,
    }
}

impl Lower<'_, '_> {
    /// The Array whose pool and layout another shares.
    pub fn founder(&self, birth: Birthplace) -> Option<Birthplace> {
        self.world.facts.founders.get(&birth).copied()
    }

    /// Whether an Array meets others as a row of a pool, and not as one of a choice.
    pub fn belongs_in_pool(&self, value: &Val, meeting: Meeting) -> bool {
        fixed_births(value).is_some_and(|births| meeting != Meeting::Arms || self.founder(births[0]).is_some())
    }

    /// If these are Arrays of fixed lengths, has them made in one pool at the next attempt.
    pub fn pool_together(&mut self, values: &[&Val]) {
        let values: Vec<&Val> = values.iter().flat_map(|value| options_of(value)).collect();
        let Some(births) = values.iter().copied().map(fixed_births).collect::<Option<Vec<_>>>().map(|all| all.concat())
        else {
            return;
        };
        if values.iter().all(|value| matches!(value, Val::List(_))) {
            return;
        }
        let founders: Vec<Birthplace> = births.iter().map(|&birth| self.founder(birth).unwrap_or(birth)).collect();
        let facts = &mut self.world.facts;
        let mut members: Vec<Birthplace> =
            facts.founders.iter().filter(|it| founders.contains(it.1)).map(|it| *it.0).collect();
        members.extend(births);
        for member in members {
            facts.listed.entry(member).or_default();
            let is_news = facts.founders.insert(member, founders[0]) != Some(founders[0]);
            (self.world.stale, self.world.pretends) = (self.world.stale || is_news, self.world.pretends || is_news);
        }
    }

    /// A row of a pool for a new Array. Its `lengths` are values of the function's own region.
    pub fn pooled(&mut self, founder: Birthplace, layout: Layout, lengths: Vec<Value>) -> Flow<Rc<Array>> {
        let in_reach = |this: &Self, value: Value| this.b.encloses(this.b.home(value), this.b.current());
        if !self.pools.get(&founder).is_some_and(|pool| in_reach(self, pool.whole.values()[0])) {
            let rows = self.b.i64(self.world.facts.pool_rows.get(&founder).copied().unwrap_or(1) as i64);
            let whole =
                self.listed(founder, layout, &[&[rows], &lengths[..]].concat(), None, self.setting.cell_region())?;
            self.pools.insert(founder, Pool { whole, lengths: lengths.clone(), taken: Vec::new() });
        }
        let (whole, known) = (self.pools[&founder].whole.clone(), self.pools[&founder].lengths.clone());
        self.check_alike(&known, &lengths)?;
        let mut taken = self.pools[&founder].taken.clone();
        taken.retain(|&row| in_reach(self, row));
        if taken.len() >= MOST_ROWS {
            return self.refuse(format!("more than {MOST_ROWS} Arrays that replace one another are in reach here"));
        }
        let rows = self.world.facts.pool_rows.entry(founder).or_insert(1);
        self.world.stale |= *rows <= taken.len();
        *rows = (*rows).max(taken.len() + 1);
        let row = Rc::new(Array { row: vec![Number::integer(self.free_row(&taken))], ..(*whole).clone() });
        self.note_row(&row);
        Ok(row)
    }

    fn check_alike(&mut self, known: &[Value], lengths: &[Value]) -> Flow<()> {
        let reason = "Arrays that replace one another in a loop or a branch have to be of one length";
        if known.len() != lengths.len() {
            return self.refuse(reason);
        }
        for (&known, &length) in known.iter().zip(lengths) {
            let agree = self.b.eq(known, length);
            self.check_early(agree, Fault::plain(FaultClass::Refused, reason), &[]);
        }
        Ok(())
    }

    /// The least row that is not taken.
    fn free_row(&mut self, taken: &[Value]) -> Value {
        let (one, last) = (self.b.i64(1), self.b.i64(taken.len() as i64));
        let zero = self.b.i64(0);
        let used = taken.iter().fold(zero, |used, &row| {
            let bit = self.b.shl(one, row);
            self.b.or(used, bit)
        });
        (0..taken.len() as i64).rev().fold(last, |free, row| {
            let (bit, row) = (self.b.with_int(carray_jit_ir::Binary::And, used, 1 << row), self.b.i64(row));
            let is_free = self.b.is_zero(bit);
            self.b.select(is_free, row, free)
        })
    }

    /// Keeps the row of an Array from being handed out again while it is in reach.
    pub fn note_row(&mut self, array: &Array) {
        if let (Storage::Listed { birth, .. }, Some(row)) = (&array.storage, array.row.first())
            && let Some(pool) = self.pools.get_mut(birth).filter(|pool| !pool.taken.contains(&row.re))
        {
            pool.taken.push(row.re);
        }
    }
}
