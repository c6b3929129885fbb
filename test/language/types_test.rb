# frozen_string_literal: true

require_relative "language_helper"

class TypesTest < Minitest::Test
  include LanguageHelper

  def test_a_literal_or_a_capture_takes_the_width_that_it_meets
    x = singles(0.3)
    rate = 0.1
    results = [CArray.jit_map { x * 0.1 }, CArray.jit_map { rate * x }, CArray.jit_map { x + 1 }]
    assert_equal [:float32] * 3, results.map(&:data_type)
    assert_same_bits CArray.jit_map { x * 0.1 }, CArray.jit_map { x * rate }
  end

  def test_a_local_or_a_compound_is_a_double
    x = singles(0.3)
    assert_equal :float64, CArray.jit_map { x * (2.0 * 0.1) }.data_type
    assert_equal :float64, CArray.jit_map { t = 0.1; x * t }.data_type
  end

  def test_narrow_integers_compute_in_64_bits_and_wrap_when_stored
    bytes = array_of(:uint8, [200, 3])
    assert_same_bits [40_000, 9], CArray.jit_map { bytes * bytes }
    CArray.jit_each { bytes += 100 }
    assert_same_bits [44, 103], bytes
  end

  def test_float32_compares_with_a_float_as_a_double
    x = singles(0.1, 0.5)
    assert_equal [false, false], CArray.jit_map { x == 0.1 }.to_a
    assert_equal [false, true], CArray.jit_map { x == 0.5 }.to_a
    assert_equal [true, true], CArray.jit_map { x > 0.1 }.to_a
  end

  def test_uint64
    u = array_of(:uint64, [(2**64) - 1, 4])
    k = integers(-1, 5)
    below = -2
    assert_same_bits [0, 5], CArray.jit_map { u + 1 }
    assert_equal [true, false], CArray.jit_map { u > k }.to_a
    assert_refused(/negative literal/) { CArray.jit_map { u + -2 } }
    assert_raises(RangeError) { CArray.jit_map { u + below } }
    assert_refused(/goes only with a uint64 or a real/) { CArray.jit_map { k + 0x8000_0000_0000_0000 } }
  end

  def test_a_local_changes_type_as_the_block_goes_on
    assert_like_ruby { CArray.double(3).jit_init { |i| v = i + 4; v /= 2; v *= 0.5; v / 2 } }
  end

  def test_a_value_knows_whether_it_is_an_integer
    x = doubles(3.0, -1.0, 7.0)
    assert_like_ruby do
      CArray.double(3, 4).jit_init do |i, n|
        sum = 1
        n.times { |k| sum += x[k] }
        v = x[i]
        v = 5 if v < 0
        (sum / 2) + (v / 2) + ((v * sum) % 4) + (v**2 / 2) + ([v, 4].max / 3) + (v.abs / 2) + (v.integer? ? 100 : 0)
      end
    end
  end

  def test_an_integer_may_go_on_as_a_complex
    z = array_of(:cmplx128, [Complex(1.5, -0.0), Complex(2.0, -0.0)])
    assert_like_ruby { CArray.cmplx128(3).jit_init { |n| sum = 0; n.times { |k| sum += z[k] }; sum } }
    assert_like_ruby { CArray.cmplx128(3).jit_init { |n| (0...n).inject(3) { |product, k| product * z[k] } / 2 } }
  end

  def test_a_table_of_integers_and_floats_gives_each_as_it_is
    edges = [[0, 2, 1.5], [1, 0, 3], [2, 1, -0.25]]
    assert_like_ruby do
      out = CArray.double(3, 3)
      CArray.jit_for(3) { |e| from, to, weight = edges[e]; out[from, to] = weight / 2 }
      out
    end
    assert_raises(TypeError) { CArray.double(3).jit_init { |e| edges[edges[e][2]][0] } }
  end

  def test_a_literal_that_float32_holds_takes_that_type
    x = singles(-0.3, 0.7, 0.2)
    clipped = CArray.jit_map { v = x; v = 0.0 if v < 0; v }
    assert_equal [:float32, [0.0, x[1], x[2]]], [clipped.data_type, clipped.to_a]
    assert_like_ruby { CArray.double(1).jit_init { top = -Float::INFINITY; x.each { |v| top = v if v > top }; top } }
    assert_refused(/`v` is a Float on one path to here and a float32/) { CArray.jit_map { v = x; v = 0.1 if v < 0; v } }
  end

  def test_other_pairs_of_types_are_refused_where_they_are_read
    narrow = singles(0.5)
    wide = doubles(0.5)
    assert_refused(/`s` enters a loop as a float32 and comes back round as a Float/) do
      CArray.jit_map { s = narrow; 2.times { s *= wide }; s }
    end
    assert_refused(/a boolean on one path/) { CArray.jit_map { v = 1; v = true if wide > 0; v } }
    assert_same_bits [2], CArray.jit_map { v = 1; v = true if wide > 0; v = 2; v }
  end

  def test_a_local_has_to_be_assigned_on_every_path
    x = doubles(1.0)
    assert_refused(/`v` may not have been assigned/) { CArray.jit_map { v = 1.0 if x > 0; v } }
    assert_refused(/`gap` may not have been assigned/) { CArray.jit_each { (gap = x - 1; x = gap) while gap > 0 } }
  end

  def test_a_local_may_start_as_nil
    x = doubles(4.0, -2.0, 9.0)
    assert_like_ruby do
      CArray.double(4).jit_init do |n|
        best = before = nil
        rise = 0.0
        n.times do |k|
          best = x[k] if best.nil? || x[k] < best
          rise += x[k] - before if k > 0
          before = x[k]
        end
        (best || 100.0) + rise
      end
    end
    assert_raises(TypeError) { CArray.double(1).jit_init { |n| (0...n).max } }
  end

  def test_booleans_are_not_numbers
    flag = array_of(:boolean, [true, false])
    k = integers(1, 0)
    assert_equal [false, true], CArray.jit_map { (flag ^ true) & (flag == false) }.to_a
    assert_refused(/boolean does no arithmetic/) { CArray.jit_map { flag + 1 } }
    assert_refused(/compares with `true` and `false`/) { CArray.jit_map { flag == 1 } }
    assert_refused(/is a number, not a condition/) { CArray.jit_map { k ? 1 : 2 } }
    assert_refused(/cannot be stored as int64/) { CArray.jit_each { k = flag } }
    assert_refused(/cannot be stored as boolean/) { CArray.jit_each { flag = k } }
  end

  def test_what_rubys_complex_refuses_is_refused
    z = array_of(:cmplx64, [1i])
    x = doubles(0.0)
    assert_refused(/not a Complex/) { CArray.jit_map { z < 1 } }
    assert_refused(/no `%`/) { CArray.jit_map { z % 2 } }
    assert_refused(/`floor` of a cmplx64/) { CArray.jit_map { z.floor } }
    assert_refused(/not a Complex/) { CArray.jit_map { Math.log10(z) } }
    assert_refused(/cannot be stored as float64/) { CArray.jit_each { x = z } }
    assert_same_bits [0.0], x
  end
end
