//! The types and small functions that a file defines if it uses them, and how C spells each type.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use crate::{Element, Libm, Scalar};

const FAULT_TYPE: &str = "typedef struct { const char *exception; char message[256]; } carray_jit_fault;";

const FAIL: &str = "static int fail(carray_jit_fault *fault, const char *exception, const char *format, ...)
{
  __builtin_va_list values;
  __builtin_va_start(values, format);
  __builtin_vsnprintf(fault->message, sizeof fault->message, format, values);
  __builtin_va_end(values);
  fault->exception = exception;
  return 1;
}";

const FLOOR_DIV: &str = "static int64_t floor_div(int64_t a, int64_t b)
{
  if (b == 0 || b == -1) return b ? -a : a;
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}";

const FLOOR_MOD: &str = "static int64_t floor_mod(int64_t a, int64_t b)
{
  const int64_t rest = b == 0 || b == -1 ? 0 : a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}";

const RESERVE: &str = "static void release(void *cells) { __builtin_free(*(void **)cells); }
static void *reserve(void *old, double bytes)
{
  __builtin_free(old);
  return bytes >= 0 && bytes < 1e18 ? __builtin_calloc((size_t)bytes + 1, 1) : NULL;
}";

/// Each helper's name and definition, after those that it uses.
const HELPERS: &[(&str, &str)] = &[
    ("carray_jit_fault", FAULT_TYPE),
    ("fail", FAIL),
    ("reserve", RESERVE),
    ("release", ""),
    ("dprintf", "int dprintf(int, const char *, ...);"),
    ("INFINITY", "#define INFINITY __builtin_inf()"),
    ("NAN", "#define NAN __builtin_nan(\"\")"),
    ("CMPLX", "#define CMPLX(type, re, im) __builtin_complex((type)(re), (type)(im))"),
    ("BITS", "#define BITS(to, from, value) ((union { from a; to b; }){ value }).b"),
    ("floor_div", FLOOR_DIV),
    ("floor_mod", FLOOR_MOD),
    ("unsigned_div", "static uint64_t unsigned_div(uint64_t a, uint64_t b) { return b ? a / b : a; }"),
    ("leading_zeros", "static int64_t leading_zeros(uint64_t a) { return a ? __builtin_clzll(a) : 64; }"),
    ("iabs", "static int64_t iabs(int64_t a) { return a < 0 ? -a : a; }"),
    ("imin", "static int64_t imin(int64_t a, int64_t b) { return a < b ? a : b; }"),
    ("imax", "static int64_t imax(int64_t a, int64_t b) { return a > b ? a : b; }"),
    ("min", "static double min(double a, double b) { return a < b ? a : b; }"),
    ("max", "static double max(double a, double b) { return a > b ? a : b; }"),
    ("minf", "static float minf(float a, float b) { return a < b ? a : b; }"),
    ("maxf", "static float maxf(float a, float b) { return a > b ? a : b; }"),
    ("fabs", "double fabs(double);"),
    ("fabsf", "float fabsf(float);"),
    ("sqrt", "double sqrt(double);"),
    ("sqrtf", "float sqrtf(float);"),
    ("floor", "double floor(double);"),
    ("floorf", "float floorf(float);"),
    ("ceil", "double ceil(double);"),
    ("ceilf", "float ceilf(float);"),
    ("trunc", "double trunc(double);"),
    ("truncf", "float truncf(float);"),
    ("copysign", "double copysign(double, double);"),
    ("copysignf", "float copysignf(float, float);"),
];

#[derive(Default)]
pub(super) struct Helpers {
    listed: BTreeSet<usize>,
    cells: BTreeSet<Element>,
    libm: Vec<Libm>,
}

pub(super) fn is_helper(name: &str) -> bool {
    HELPERS.iter().any(|&(helper, _)| helper == name)
}

pub(super) fn element_type(element: Element) -> &'static str {
    const TYPES: [&str; 13] = [
        "bool",
        "int8_t",
        "uint8_t",
        "int16_t",
        "uint16_t",
        "int32_t",
        "uint32_t",
        "int64_t",
        "uint64_t",
        "float",
        "double",
        "float _Complex",
        "double _Complex",
    ];
    TYPES[element as usize]
}

pub(super) fn scalar_type(scalar: Scalar) -> &'static str {
    element_type(Element::storing(scalar))
}

impl Helpers {
    pub(super) fn require(&mut self, name: &str) {
        self.listed.extend(HELPERS.iter().position(|&(helper, _)| helper == name));
    }

    /// The type of a cell at any address, which may be a cell of another type too.
    pub(super) fn cell(&mut self, element: Element) -> String {
        self.cells.insert(element);
        format!("{}_cell", element.name())
    }

    pub(super) fn libm(&mut self, libm: Libm) -> String {
        if !self.libm.contains(&libm) {
            self.libm.push(libm);
        }
        format!("libm_{}", libm.symbol())
    }
}

impl Display for Helpers {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f)?;
        for &element in &self.cells {
            let (name, part) = (element.name(), scalar_type(element.scalar()));
            if element.is_complex() {
                writeln!(f, "typedef struct __attribute__((packed, may_alias)) {{ {part} re, im; }} {name}_cell;")
            } else {
                writeln!(f, "typedef {} {name}_cell __attribute__((aligned(1), may_alias));", element_type(element))
            }?;
        }
        self.listed.iter().try_for_each(|&position| writeln!(f, "{}", HELPERS[position].1))?;
        if !self.libm.is_empty() {
            writeln!(f, "\n/* Through a volatile pointer the answer is libm's, and never the compiler's own. */")?;
        }
        for libm in &self.libm {
            let (name, ty) = (libm.symbol(), element_type(libm.element));
            let parameters = vec![ty; libm.function.arity()].join(", ");
            writeln!(f, "{ty} {name}({parameters});\nstatic __typeof__({name}) *const volatile libm_{name} = {name};")?;
        }
        Ok(())
    }
}
