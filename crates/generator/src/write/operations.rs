//! The table of expressions. A new operation of the language is a new row.
//!
//! In a template `$i`, `$u`, `$r`, `$s`, `$z`, `$y` and `$b` are an integer, a uint64, a double, a float32, a cmplx128, a
//! cmplx64 and a boolean; `$d`, `$k` and `$l` are literals: a divisor, a shift count and a real. After ` => ` comes the
//! spelling for plain Ruby, where that differs, with the same holes as `$0`, `$1` and so on.

use super::style::Feature::{self, *};
use crate::program::Kind;

/// The features that some rows need, how often they are taken, and the rows.
pub type Rows = (&'static [Feature], u32, &'static [&'static str]);

pub fn rows(kind: Kind) -> &'static [Rows] {
    match kind {
        Kind::Integer => INTEGER,
        Kind::Unsigned => UNSIGNED,
        Kind::Real => REAL,
        Kind::Single => SINGLE,
        Kind::Complex => COMPLEX,
        Kind::SingleComplex => SINGLE_COMPLEX,
        _ => BOOLEAN,
    }
}

const INTEGER: &[Rows] = &[
    (&[], 12, &["$i + $i", "$i - $i", "$i * $i", "$i * $d", "$i + $d"]),
    (
        &[],
        6,
        &["$i / $d", "$i % $d", "-($i)", "$i.abs", "$b ? $i : $i", "[$i, $i].min", "[$i, $i].max", "$i.clamp(-5, 200)"],
    ),
    (
        &[Bits],
        8,
        &[
            "$i & $i",
            "$i | $i",
            "$i ^ $i",
            "~$i",
            "$i << $k",
            "$i >> $k",
            "$i & 255",
            "($i + $i + 1) >> 1 => i64($0 + $1 + 1) >> 1",
        ],
    ),
    (
        &[Bits],
        3,
        &[
            "$i << $i => shift($0, $1)",
            "$i >> $i => shift($0, -$1)",
            "$i << ($i % 70)",
            "$i >> ($i & 7)",
            "(+$i)[$k]",
            "(+$i)[$i % 80 - 4]",
            "$i.bit_length",
            "$i * 6364136223846793005",
        ],
    ),
    (
        &[Rare],
        4,
        &[
            "$i ** 2",
            "$i ** 3",
            "$i ** ($i & 7)",
            "2 ** ($i & 31)",
            "(-1) ** ($i & 15)",
            "$i.abs2",
            "$i <=> $i",
            "$i.remainder($d)",
            "$i.div($d)",
            "$i / ($i | 1)",
            "$i % ($i | 1)",
            "[$i, $i, $i].max",
            "$i.floor",
            "$i / -1",
        ],
    ),
    (
        &[Failure],
        4,
        &[
            "$i / $i",
            "$i % $i",
            "$i.remainder($i)",
            "$i.clamp($i, 1 << 40)",
            "$i ** ($i % 9 - 1) => power($0, $1 % 9 - 1)",
        ],
    ),
    (
        &[Failure, Reals],
        4,
        &[
            "$r.floor => fit($0.floor)",
            "$r.ceil => fit($0.ceil)",
            "$r.round => fit($0.round)",
            "$r.to_i => fit($0.to_i)",
            "$r.div($r) => fit($0.div($1))",
        ],
    ),
    (&[Failure, Singles], 2, &["$s.floor => fit($0.floor)", "$s.round => fit($0.round)", "$s.to_i => fit($0.to_i)"]),
];

const UNSIGNED: &[Rows] = &[
    (&[], 8, &["$u + $u", "$u - $u", "$u * $u", "$u ^ $u", "$u & $u", "~$u", "$u >> $k", "$u << $k", "$b ? $u : $u"]),
    (
        &[],
        4,
        &["$u / 7", "$u % 10", "$u / 1000000007", "$u % 16", "$u * 11400714819323198485", "[$u, $u].max", "$u + 3"],
    ),
    (&[Failure], 2, &["$u / $u", "$u % $u"]),
];

const REAL: &[Rows] = &[
    (&[], 14, &["$r + $r", "$r - $r", "$r * $r", "$r * $l", "$r + $r * $r", "$r / $r"]),
    (&[], 5, &["-$r", "$r.abs", "$b ? $r : $r", "$r ** 2", "Math.sqrt($r.abs)", "$r / $l"]),
    (&[Integers], 3, &["$i.to_f", "$r * $i", "$i - $r", "$i / 4.0", "$i.fdiv($i) => $0.to_f / $1"]),
    (&[Singles], 3, &["$s.to_f", "$s * $r.to_f"]),
    (&[Unsigneds], 2, &["$u.to_f"]),
    (&[Complexes], 4, &["$z.real", "$z.imag", "$z.abs2"]),
    (&[Complexes, Libm], 2, &["$z.abs", "$z.arg"]),
    (&[Rare], 2, &["$r % 1.0", "$r % $l", "$r.remainder($l)", "Math.sqrt($r)", "$r.abs2", "$r.arg.to_f"]),
    (&[Rare, Integers], 2, &["(($b ? $r : $i) / 2).to_f", "($b ? 0 : $r) * 1.0"]),
    (
        &[Libm],
        5,
        &[
            "Math.sin($r)",
            "Math.cos($r)",
            "Math.exp($r)",
            "Math.log($r)",
            "Math.tanh($r)",
            "Math.atan2($r, $r)",
            "Math.hypot($r, $r)",
            "Math.cbrt($r)",
            "Math.erf($r)",
            "Math.log2($r)",
            "Math.asin($r)",
            "$r ** 3",
            "$r ** -2",
            "$r.abs ** $r",
            "$r ** ($i & 3)",
        ],
    ),
    (
        &[Failure],
        4,
        &[
            "$r % $r",
            "$r.remainder($r)",
            "$r.clamp(-1.5, 2.0)",
            "$r.clamp($r, 50.0)",
            "[$r, $r].max",
            "[$r, $r].min",
            "[$r, 0].max.to_f",
            "$r.clamp(0, 1).to_f",
            "$r.floor.to_f => fit($0.floor).to_f",
        ],
    ),
    (&[Failure, Libm], 1, &["Math.gamma($r)"]),
];

const SINGLE: &[Rows] = &[
    (&[], 12, &["$s + $s", "$s - $s", "$s * $s", "$s / $s", "$s * $l => $0 * f32($1)", "$l - $s => f32($0) - $1"]),
    (&[], 4, &["-$s", "$s.abs", "$b ? $s : $s", "$s ** 2", "Math.sqrt($s)"]),
    (&[Integers], 2, &["$s * $i => $0 * f32($1)"]),
    (&[Complexes], 2, &["$y.real", "$y.imag"]),
    (&[Libm], 1, &["Math.sin($s) => no_answer", "Math.exp($s) => no_answer"]),
    (&[Failure], 2, &["$s % $s", "[$s, $s].max"]),
];

const COMPLEX: &[Rows] = &[
    (&[], 8, &["$z + $z", "$z - $z", "$z * $z", "$z / $z", "Complex($r, $r)"]),
    (&[], 5, &["$z + $r", "$r + $z", "$z - $r", "$r - $z", "$z * $r", "$r * $z", "$z / $r", "$r / $z"]),
    (&[], 3, &["-$z", "$z.conj", "$b ? $z : $z"]),
    (&[Libm], 1, &["Math.exp($z) => no_answer", "$z ** $z => no_answer", "Complex.polar($r, $r)"]),
];

const SINGLE_COMPLEX: &[Rows] =
    &[(&[], 1, &["$y + $y", "$y - $y", "$y * $y", "$y / $y", "$y * $s", "$y.conj", "$b ? $y : $y"])];

const BOOLEAN: &[Rows] = &[
    (&[Integers], 8, &["$i < $i", "$i <= $i", "$i > $d", "$i == $i", "$i != $i", "$i >= 0", "$i.even?", "$i % 3 == 0"]),
    (&[Reals], 8, &["$r < $r", "$r <= $r", "$r > $l", "$r >= $r", "$r == $r", "$r != $r"]),
    (&[Singles], 8, &["$s < $s", "$s >= $s", "$s > $l", "$s != $s"]),
    (&[Unsigneds], 4, &["$u < $u", "$u >= $i", "$i < $u", "$u == $i"]),
    (&[Complexes], 1, &["$z == $z", "$z.finite?"]),
    (&[], 4, &["$b && $b", "$b || $b", "!$b"]),
    (&[Rare], 2, &["$b ^ $b", "$b & $b", "$b == $b", "$b ? $b : $b", "$i.odd?", "$i.zero?", "$i.between?(-2, 6)"]),
    (&[Rare, Reals], 2, &["$r.nan?", "$r.finite?", "$r.positive?", "$r.negative?", "$i < $r => $0.to_f < $1"]),
    (&[Failure, Reals], 1, &["$r.between?(-1.0, 2.5)"]),
];
