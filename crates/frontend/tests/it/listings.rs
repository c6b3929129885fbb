use carray_jit_frontend::Entry;
use expect_test::{Expect, expect};

use crate::host::{compile, counting_up};

fn check(entry: Entry, block: &str, expected: Expect) {
    expected
        .assert_eq(&compile(&entry, block).map_or_else(|refusal| refusal.to_string(), |it| it.function.to_string()));
}

#[test]
fn an_elementwise_block_is_the_work_of_one_cell() {
    check(
        Entry::Each,
        "{ out = x * rate + 1 }",
        expect![[r#"
        function jit_each($0: f64, x@0: float64[walked], out@1: float64[walked]) {
          v2: f64 = load x@0
          v4: f64 = mul v2, rate$0
          v7: f64 = add v4, 1.0
          store out@1, v7
        }
    "#]],
    );
}

#[test]
fn a_literal_takes_the_width_of_a_float32_and_a_nil_drops_its_arm() {
    check(
        Entry::Map,
        "{ limit && single > limit ? limit : single * 0.5 }",
        expect![[r#"
        function jit_map(single@0: float32[walked], result@1: float32[walked]) {
          v2: f32 = load single@0
          v5: f32 = mul v2, 0.5f
          store result@1, v5
        }
    "#]],
    );
}

#[test]
fn a_mask_is_a_plain_value() {
    check(
        Entry::Each,
        "{ out = holed + x }",
        expect![[r#"
        function jit_each(holed@0: float64[walked], holed_mask@1: boolean[walked], x@2: float64[walked], out@3: float64[walked], out_mask@4: boolean[walked]) {
          v3: f64 = load holed@0
          v4: bool = load holed_mask@1
          v6: f64 = load x@2
          v7: f64 = add v3, v6
          store out@3, v7
          store out_mask@4, v4
        }
    "#]],
    );
}

#[test]
fn a_fold_that_starts_as_an_integer_is_licensed() {
    check(
        counting_up(),
        "{ |i| sum = 0; n.times { |k| sum += x[k] }; out[i] = sum }",
        expect![[r#"
        function jit_for($0: i64, $1: i64, $2: i64, x@0: float64[1], out@1: float64[1]) {
          L1: for i_start$0, i_stop$1 { |i.4: i64|
            sum.22: f64, v23: bool, sum_integer.24: i64 = L3: for.fold 0, n$2, 0.0, true, 0 { |k.16: i64, sum.17: f64, sum_is_integer.18: bool, sum_integer.19: i64|
              v20: f64 = load.refusing x@0, k.16
              sum.21: f64 = add sum.17, v20
              jump L3 sum.21, false, 0
            }
            v25: bool = lt 0, n$2
            sum_is_integer.26: bool = le n$2, 0
            store.refusing out@1, i.4, sum.22
          }
        }
    "#]],
    );
}

#[test]
fn a_variable_of_the_callers_is_a_cell_for_each_part() {
    check(
        counting_up(),
        "{ |i| total += x[i] }",
        expect![[r#"
        function jit_for($0: i64, $1: i64, total@0: float64[0], total_is_integer@1: boolean[0], total_integer@2: int64[0], x@3: float64[1]) {
          L1: for i_start$0, i_stop$1 { |i.4: i64|
            v6: f64 = load total@0
            v8: bool = load total_is_integer@1
            v10: i64 = load total_integer@2
            v13: f64 = load.refusing x@3, i.4
            v14: f64 = add v6, v13
            store total@0, v14
            store total_is_integer@1, false
          }
        }
    "#]],
    );
}

#[test]
fn a_refusal_shows_its_place() {
    check(
        counting_up(),
        "do |i|\n  out[i] = 2 * x[i].log1p\nend",
        expect![[r#"
        `log1p` of a Float is not in the kernel language; Ruby computes it as `Math.log(1 + x)`, so write that, or borrow C's with `jit_extern`
          out[i] = 2 * x[i].log1p
                       ^^^^^^^^^^
          in test.rb (at line 2, column 15)"#]],
    );
}
