//! `CArray::Rng`'s stream, and arrays filled with random numbers.

use std::f64::consts::TAU;

use carray_jit::ir::Element;
use magnus::rb_sys::{AsRawValue, protect};
use magnus::{RClass, Value, function, method, prelude::*};

use crate::embedded::cells::Number;
use crate::embedded::errors::{Result, argument_error, data_type_error, ruby, type_error};
use crate::embedded::object::Array;
use crate::embedded::values;
use crate::vm;

pub fn define(class: RClass) -> Result<()> {
    class.define_private_method("fill_uniform", method!(fill_uniform, 4))?;
    class.define_private_method("fill_normal", method!(fill_normal, 1))?;
    let rng = class.define_class("Rng", ruby().class_object())?;
    rng.define_private_method("seed_words", function!(|state: Array, seed: u64| Xoshiro::seeded(seed).save(state), 2))?;
    rng.define_private_method("draw_bits", function!(|state: Array| Xoshiro::advance(state, |g| Ok(g.bits())), 1))?;
    rng.define_private_method("draw_uniform", function!(|state: Array| Xoshiro::advance(state, |g| g.uniform()), 1))?;
    rng.define_private_method("draw_normal", function!(|state: Array| Xoshiro::advance(state, |g| g.normal()), 1))
}

trait Generator {
    /// In `0.0...1.0`.
    fn uniform(&mut self) -> Result<f64>;
    /// In `0..=highest`.
    fn up_to(&mut self, highest: u64) -> Result<u64>;
    fn normal(&mut self) -> Result<f64>;

    /// The radius and the angle of the Box-Muller transform.
    fn polar(&mut self) -> Result<(f64, f64)> {
        Ok(((-2.0 * (1.0 - self.uniform()?).ln()).sqrt(), TAU * self.uniform()?))
    }
}

struct Xoshiro([u64; 4]);

impl Xoshiro {
    /// The first four numbers of splitmix64.
    fn seeded(seed: u64) -> Xoshiro {
        Xoshiro([1, 2, 3, 4].map(|step| {
            let x = seed.wrapping_add(0x9E37_79B9_7F4A_7C15_u64.wrapping_mul(step));
            let z = (x ^ (x >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
            let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
            z ^ (z >> 31)
        }))
    }

    fn checked(state: Array) -> Result<Array> {
        let is_state = state.element() == Element::I64 && state.count() == 4;
        if is_state { state.writable() } else { Err(type_error("a generator's state is four int64 cells")) }
    }

    fn save(&self, state: Array) -> Result<()> {
        Xoshiro::checked(state)?.values.write(0, self.0.map(u64::to_ne_bytes).as_flattened())
    }

    /// Draws from the generator whose words are in `state`.
    fn advance<T>(state: Array, draw: impl FnOnce(&mut Xoshiro) -> Result<T>) -> Result<T> {
        let mut words = [[0; 8]; 4];
        Xoshiro::checked(state)?.values.read(0, words.as_flattened_mut())?;
        let mut generator = Xoshiro(words.map(u64::from_ne_bytes));
        let drawn = draw(&mut generator);
        generator.save(state).and(drawn)
    }

    fn bits(&mut self) -> u64 {
        let [a, b, c, d] = self.0;
        self.0 = [a ^ d ^ b, b ^ c ^ a, c ^ a ^ (b << 17), (d ^ b).rotate_left(45)];
        a.wrapping_add(d).rotate_left(23).wrapping_add(a)
    }
}

impl Generator for Xoshiro {
    fn uniform(&mut self) -> Result<f64> {
        Ok((self.bits() >> 11) as f64 / (1_u64 << 53) as f64)
    }

    fn up_to(&mut self, highest: u64) -> Result<u64> {
        let Some(count) = highest.checked_add(1) else { return Ok(self.bits()) };
        if self.0 == [0; 4] {
            return Err(argument_error("a generator whose state is all zero draws nothing else"));
        }
        loop {
            let bits = self.bits();
            if bits >= count.wrapping_neg() % count {
                return Ok(bits % count);
            }
        }
    }

    fn normal(&mut self) -> Result<f64> {
        self.polar().map(|(radius, angle)| radius * angle.cos())
    }
}

/// A `Random`, or that class for `Kernel#rand`'s generator.
struct RubyRandom {
    random: Value,
    /// The second of a pair of normal draws.
    spare: Option<f64>,
}

impl Generator for RubyRandom {
    fn uniform(&mut self) -> Result<f64> {
        // SAFETY: Ruby takes any object here, and raises if it is no generator.
        protect(|| unsafe { rb_sys::rb_random_real(self.random.as_raw()) }.to_bits()).map(f64::from_bits)
    }

    fn up_to(&mut self, highest: u64) -> Result<u64> {
        // SAFETY: as in `uniform`.
        protect(|| unsafe { rb_sys::rb_random_ulong_limited(self.random.as_raw(), highest) })
    }

    fn normal(&mut self) -> Result<f64> {
        if let Some(spare) = self.spare.take() {
            return Ok(spare);
        }
        let (radius, angle) = self.polar()?;
        self.spare = Some(radius * angle.sin());
        Ok(radius * angle.cos())
    }
}

/// Stores one draw in each cell, or in each part of a complex one. `source` is an Rng's state or a `Random`.
fn fill(array: Array, source: Value, draw: impl Fn(&mut dyn Generator) -> Result<u64>) -> Result<Array> {
    let element = array.writable()?.element();
    let wide = [Element::I64, Element::F64, Element::C128][usize::from(element >= Element::F32) * element.parts()];
    let generate = |generator: &mut dyn Generator| {
        array.generate(wide, |_| Ok([draw(generator)?, if wide.is_complex() { draw(generator)? } else { 0 }]))
    };
    match Array::of(source) {
        Some(state) => Xoshiro::advance(state, |generator| generate(generator))?,
        None => generate(&mut RubyRandom { random: source, spare: None })?,
    }
    Ok(array)
}

fn fill_uniform(array: Array, source: Value, low: Value, high: Value, inclusive: bool) -> Result<Array> {
    let element = array.element();
    let bounds = match (values::number(low)?, values::number(high)?) {
        (Some(low), Some(high)) => Some((low, high)),
        _ if low.is_nil() && high.is_nil() => None,
        _ => return Err(argument_error("the bounds of random numbers are numbers")),
    };
    if element >= Element::F32 {
        let (low, high) = bounds.map_or((0.0, 1.0), |(low, high)| (low.parts()[0], high.parts()[0]));
        return fill(array, source, |generator| Ok(generator.uniform()?.mul_add(high - low, low).to_bits()));
    }
    let (low, highest) = match bounds {
        None if element == Element::Bool => (0, 1),
        Some(_)
            if let Some((low, high)) = vm::integer(low).zip(vm::integer(high))
                && low <= high - i128::from(!inclusive) =>
        {
            (low, high - i128::from(!inclusive))
        }
        _ => return Err(argument_error("random integers need Integer bounds with a value between them")),
    };
    Number::Integer(low).encode(element).and(Number::Integer(highest).encode(element))?;
    fill(array, source, |generator| Ok((low as u64).wrapping_add(generator.up_to((highest - low) as u64)?)))
}

fn fill_normal(array: Array, source: Value) -> Result<Array> {
    if array.element() < Element::F32 {
        return Err(data_type_error(format!("normal draws need float cells, not {}", array.element().name())));
    }
    fill(array, source, |generator| generator.normal().map(f64::to_bits))
}
