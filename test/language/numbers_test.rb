# frozen_string_literal: true

require_relative "language_helper"

class NumbersTest < Minitest::Test
  include LanguageHelper

  EDGES = [-0.0, 0.0, 0.5, -0.5, 2.5, -7.25, 1e-310, 123_456.789, 2.0**52].freeze

  def test_integers_divide_shift_and_round_as_ruby_does
    a = integers(17, -17, 0, 255, -1)
    b = integers(5, -5, 1, -64, 3)
    assert_like_ruby do
      out = CArray.int64(5, 5, 12)
      CArray.jit_for(5, 5) do |i, j|
        x, y = a[i], b[j]
        [x / y, x % y, x.div(y), x.remainder(y), x.divmod(y).sum, x >> (y % 9), x << (y % 9 - 4), x[y.abs],
         x.gcd(y), x.lcm(y), x.bit_length, (x <=> y) + ~x].each_with_index { |value, k| out[i, j, k] = value }
      end
      out
    end
  end

  def test_reals_divide_round_and_compare_as_ruby_does
    assert_like_ruby do
      out = CArray.double(EDGES.size, 12)
      CArray.jit_for(EDGES.size) do |i|
        x = EDGES[i]
        [x % 2, x % -0.75, x.floor, x.ceil, x.round, x.truncate, x.abs, x**2, x.abs**0.3, x.fdiv(3), x.div(0.7),
         x.clamp(-1, 1) / 2].each_with_index { |value, k| out[i, k] = value }
      end
      out
    end
  end

  def test_the_square_of_a_complex_is_its_product
    x = noise(50)
    assert_like_ruby { CArray.cmplx128(49).jit_init { |i| Complex(x[i], x[i + 1])**2 } }
  end

  def test_predicates
    assert_like_ruby do
      CArray.boolean(EDGES.size, 8).jit_init do |i, k|
        x = EDGES[i]
        [x.zero?, x.positive?, x.negative?, x.nan?, x.finite?, !(1 / x).infinite?, x.between?(0, 1), i.odd?][k]
      end
    end
  end

  def test_integer_roots_digits_and_modular_powers_are_exact
    n = integers(0, 1, 99, 100, (3_037_000_499**2) - 1, (2**63) - 1)
    assert_like_ruby { CArray.int64(6).jit_init { |i| Integer.sqrt(n[i]) } }
    assert_like_ruby { CArray.int64(6).jit_init { |i| (n[i].digits.sum * 100) + n[i].digits(7).last } }
    assert_like_ruby { CArray.int64(6).jit_init { |i| n[i].pow(n[5 - i], 1_000_000_007) ^ 3.pow(n[i], (2**62) + 135) } }
  end

  def test_arithmetic_on_literals_is_exact
    x = doubles(1.5, -3.0)
    assert_like_ruby {
      CArray.double(2).jit_init { |i|
        (x[i] / (2**70)) + (x[i] * (10**-3)) + (x[i] * Rational(1, 3))
      }
    }
    assert_like_ruby { CArray.int64(2).jit_init { |i| i + ((2**80) / (2**78)) + (1 << 70 >> 68) } }
    assert_like_ruby { CArray.double(2).jit_init { |i| (i + 3)**-2 * 1.0 } }
    assert_refused(/too large for 64 bits/) { CArray.int64(2).jit_init { |i| i + (2**64) } }
    assert_refused(/more than \d+ bits/) { CArray.double(2).jit_init { |i| x[i] * (7**1_000_000) } }
  end

  def test_math_is_rubys
    x = noise(50)
    assert_like_ruby do
      CArray.double(50, 8).jit_init do |i, k|
        v = x[i].abs + 0.1
        [Math.sqrt(v), Math.cbrt(v), Math.log(v), Math.sin(v), Math.atan2(v, i), Math.erfc(v), Math.gamma(v),
         Math.hypot(i, v)][k]
      end
    end
    assert_predicate CArray.jit_map { Math.sqrt(-x.abs) }[0], :nan?
  end

  def test_complex_arithmetic_keeps_rubys_zeros
    z = array_of(:cmplx128, [Complex(1.0, -0.0), Complex(-0.0, 2.0), Complex(3e200, -1e200)])
    assert_like_ruby do
      CArray.cmplx128(3, 7).jit_init do |i, k|
        w = z[i]
        [w + 2.0, 2.0 - w, w * 2.0, 2.0 * w, w / Complex(0.3, 0.9), w.conj, Complex(*w.rect)][k]
      end
    end
  end

  def test_a_rounded_real_may_be_of_any_size_only_where_it_goes_straight_to_a_real
    x = doubles(1e30)
    assert_same_bits [1e30], CArray.double(1).jit_init { |i| x[i].floor }
    assert_raises(RangeError) { CArray.jit_map { x.floor } }
    assert_raises(FloatDomainError) { CArray.double(1).jit_init { |i| (x[i] / 0).round } }
    assert_raises(RangeError) { CArray.int32(1).jit_init { |i| x[i] } }
  end

  def test_what_ruby_raises_for_is_raised
    k = integers(0)
    nan = doubles(Float::NAN)
    assert_raises(ZeroDivisionError) { CArray.jit_map { 1 / k } }
    assert_raises(ZeroDivisionError) { CArray.jit_map { 1.5 % k } }
    assert_raises(RangeError) { CArray.jit_map { 2**(k - 1) } }
    assert_raises(ArgumentError) { CArray.jit_map { [nan, 1.0].max } }
    assert_raises(ArgumentError) { CArray.jit_map { k.clamp(2, 1) } }
    assert_raises(Math::DomainError) { CArray.jit_map { Math.gamma(k - 2) } }
  end

  def test_a_hash_goes_on_as_a_uint64
    bytes = "kernel".bytes
    assert_like_ruby do
      state = 88_172_645_463_325_252
      2.times { CArray.jit_for(bytes.size) { |i| state = (((state ^ bytes[i]) * 1_099_511_628_211) + 1) % (2**64) } }
      state
    end
  end
end
