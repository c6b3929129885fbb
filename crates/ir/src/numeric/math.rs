//! Where Ruby's `Math` is more than libm, and Ruby's compensated sum.

use smallvec::smallvec;

use crate::{Builder, Cast, Fault, FaultClass, MathFunction, Scalar, Value};

/// The largest whole number whose gamma an `F64` holds exactly.
const LAST_EXACT_GAMMA: f64 = 23.0;

impl Builder {
    /// A function of Ruby's `Math`, on reals of one type. Outside its domain it gives NaN; only gamma can fail.
    pub fn ruby_math(&mut self, function: MathFunction, args: &[Value], missing: Option<Value>) -> Value {
        match function {
            MathFunction::Sqrt => self.sqrt(args[0]),
            MathFunction::Cbrt => self.in_double([args[0]], |b, [x]| [b.cube_root(x)])[0],
            MathFunction::Tgamma => self.in_double([args[0]], |b, [x]| [b.gamma(x, missing)])[0],
            _ => self.math(function, args),
        }
    }

    /// `Math.log(x, base)`.
    pub fn log_base(&mut self, x: Value, base: Value) -> Value {
        let [above, below] = [x, base].map(|value| self.math(MathFunction::Log2, &[value]));
        self.div(above, below)
    }

    /// Adds a real to a sum and its compensation, as Ruby's `sum` does. The answer at the end is the two added.
    pub fn compensated_add(&mut self, [sum, compensation]: [Value; 2], term: Value) -> [Value; 2] {
        let (total, sum_size, term_size) = (self.add(sum, term), self.abs(sum), self.abs(term));
        let sum_leads = self.ge(sum_size, term_size);
        let [major, minor] = self.select_each(sum_leads, [sum, term], [term, sum]);
        let absorbed = self.sub(major, total);
        let lost = self.add(absorbed, minor);
        let corrected = self.add(compensation, lost);
        let (first, second) = (self.is_finite(sum), self.is_finite(term));
        let finite = self.and(first, second);
        [total, self.select(finite, corrected, compensation)]
    }

    fn cube_root(&mut self, x: Value) -> Value {
        let root = self.math(MathFunction::Cbrt, &[x]);
        // Ruby corrects only glibc's, by one step of Newton's method.
        if !cfg!(target_env = "gnu") {
            return root;
        }
        let [zero, two, three] = [0.0, 2.0, 3.0].map(|number| self.number_like(x, number));
        let once = self.div(x, root);
        let (doubled, twice) = (self.mul(two, root), self.div(once, root));
        let sum = self.add(doubled, twice);
        let (better, finite, nonzero) = (self.div(sum, three), self.is_finite(root), self.ne(root, zero));
        let improves = self.and(finite, nonzero);
        self.select(improves, better, root)
    }

    fn gamma(&mut self, x: Value, missing: Option<Value>) -> Value {
        let (below, last) = (self.floor(x), self.number_like(x, LAST_EXACT_GAMMA));
        let (whole, negative) = (self.eq(x, below), self.is_negative(x));
        let pole = self.and(whole, negative);
        let defined = self.not(pole);
        let fault = Fault::plain(FaultClass::MathDomain, "Numerical argument is out of domain - gamma");
        self.check_present(defined, missing, fault, &[]);

        let (positive, small) = (self.is_positive(x), self.le(x, last));
        let listed = self.and(positive, small);
        let exact = self.and(whole, listed);
        let factorial = |b: &mut Builder| {
            let (start, stop, one) = (b.i64(2), b.cast(Cast::Signed, x, Scalar::I64), b.number_like(x, 1.0));
            b.for_range(start, stop, &[one], |b, factor, product| {
                let factor = b.cast(Cast::Signed, factor, Scalar::F64);
                smallvec![b.mul(product[0], factor)]
            })
        };
        self.if_else(exact, factorial, |b| smallvec![b.math(MathFunction::Tgamma, &[x])])[0]
    }
}
