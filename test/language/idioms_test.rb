# frozen_string_literal: true

require_relative "language_helper"

class IdiomsTest < Minitest::Test
  include LanguageHelper

  Spring = Struct.new(:stiffness, :rest)

  def roots(square)
    return if square < 0

    [-Math.sqrt(square), Math.sqrt(square)]
  end

  def test_several_results_that_may_be_nil
    x = noise(9)
    assert_like_ruby { CArray.double(9).jit_init { |i| near, far = roots(x[i]); near ? far - near : -1 } }
  end

  def test_extremes_of_arrays_go_member_by_member
    x = doubles(2.0, 7.0, -1.0, 7.0, -1.0, 3.0)
    values = x.to_a
    assert_like_ruby { CArray.double(2).jit_init { |i| values.each_with_index.max[i] } }
    assert_like_ruby { CArray.double(6, 2).jit_init { |i, k| (0..i).map { |j| [x[j], -j] }.min[k] } }
    assert_like_ruby { CArray.int64(6).jit_init { |i| (0..i).max_by { |j| [x[j].abs, j % 3] } } }
    assert_like_ruby { CArray.double(6).jit_init { |i| [[x[i], 1], [2.0, 0], [3.0, 2]].min.last } }
  end

  def test_a_nan_stops_an_ordering_only_where_it_decides
    x = doubles(1.0, 2.0, Float::NAN)
    assert_same_bits [2.0], CArray.double(1).jit_init { [[x[0], x[2]], [x[1], x[2]]].max[0] }
    assert_raises(ArgumentError) { CArray.double(1).jit_init { [[x[0], x[2]], [x[0], x[1]]].max[0] } }
  end

  def test_the_last_place_and_the_foremost_members
    edges = [0.5, 1.0, 4.0, 2.5]
    assert_like_ruby { CArray.int64(6).jit_init { |i| edges.rindex { |edge| edge <= i } || -1 } }
    assert_like_ruby { CArray.double(3).jit_init { |i| edges.min(3)[i] - (edges.max(i).sum * edges.fetch(i)) } }
  end

  def test_arrays_that_are_filled_as_they_go
    x = noise(6)
    assert_like_ruby do
      CArray.double(2).jit_init { |i| (0...6).each_with_object([0.0, 0.0]) { |k, sums| sums[k % 2] += x[k] }[i] }
    end
    assert_like_ruby { CArray.int64(9).jit_init { |i| n = 0; 1.step { |k| break if k * k > i; n += k }; n } }
  end

  def test_an_array_with_nils
    readings = [1.5, nil, 3.0]
    assert_like_ruby { CArray.double(3).jit_init { |i| readings[i].nil? ? 0 : readings[i] } }
    assert_raises(TypeError) { CArray.double(3).jit_init { |i| readings[i] } }
  end

  def test_a_hole_is_undef_itself
    x = doubles(1.0, 2.0).tap { |cells| cells[1] = UNDEF }
    assert_like_ruby { CArray.double(2).jit_init { |i| x[i].equal?(UNDEF) ? 0 : x[i] } }
  end

  def test_settings_by_key
    spring = Spring.new(2.5, 1)
    options = { grid: { step: 0.25 }, low: 1, high: 4.0 }
    assert_like_ruby do
      CArray.double(3).jit_init do |i|
        low, high = options.values_at(:low, :high)
        (spring[:stiffness] * i * options.dig(:grid, :step)) + low + high + (options.dig(:time, :step) || 9)
      end
    end
  end

  def test_too_many_objects_for_a_computed_subscript
    springs = Array.new(65) { |k| Spring.new(k, 0) }
    assert_refused(/over 64 objects/) { CArray.double(65).jit_init { |i| springs[i].rest } }
  end

  def test_what_has_no_type_is_refused
    x = doubles(1.0, 2.0)
    third = Rational(1, 3)
    assert_refused(/capture its `to_f`/) { CArray.jit_map { x * third } }
    assert_refused(/needs somewhere to go/) { CArray.jit_stencil(x) { |w| w[0] > 1 } }
    assert_equal [false, true], CArray.jit_stencil(x, type: :boolean) { |w| w[0] > 1 }.to_a
  end

  def test_a_contraction_that_leaves_its_array_is_refused
    x = doubles(1.0, 2.0)
    assert_raises(CArray::JIT::Unsupported) { CArray.jit_contract { |i| x[i + 1] * x[i] } }
  end
end
