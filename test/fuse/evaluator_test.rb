# frozen_string_literal: true

require "test_helper"
require_relative "plans"

class FuseEvaluatorTest < Minitest::Test
  include Plans

  REALS = [-370.25, -2.5, -0.0, 0.0, 0.3, 1.5, 181.0].freeze
  MONOPS = {
    square: ->(x) { x * x }, rcp: ->(x) { 1 / x }, neg: ->(x) { -x }, sign: ->(x) { (x <=> 0).to_f },
    frac: ->(x) { x.zero? ? x : x - x.truncate }, exp10: ->(x) { 10**x }, rad: ->(x) { x * 0.0174532925199433 },
    tanh: ->(x) { Math.tanh(x) }, one: ->(_) { 1.0 }, abs_i: :abs.to_proc,
    deg_360: ->(x) { (x / 360).then { |t| (x >= 0 ? t.abs - t.floor : t - t.ceil + 1) * 360 } }
  }.freeze

  def test_functions_of_reals
    MONOPS.each do |name, meaning|
      assert_same_bits REALS.map(&meaning), evaluate(op(name, :float64, CA_DOUBLE(REALS))), name
    end
  end

  def test_operations_that_the_embedded_array_has_no_method_for
    x = CA_DOUBLE([Float::NAN, -3.5, 0.1])
    y = CA_DOUBLE([2, 2, Float::NAN])
    assert_same_bits [2.0, 2.0, 0.1], evaluate(op(:pmax, :float64, x, y))
    assert_same_bits [Float::NAN, -1.5, Float::NAN], evaluate(op(:fmod, :float64, x, y))
    assert_same_bits [Float::NAN, -1.0, 0.0],
                     evaluate(op(:clip, :float64, x, const(-1.0, :float64), const(0.0, :float64)))
    assert_same_bits ((0.1.to_r * 10) - 1).to_f,
                     evaluate(op(:fms, :float64, x, const(10.0, :float64), const(1.0, :float64))).last
    assert_equal [true, false, false], evaluate(op(:is_invalid, :boolean, x, kind: :moncmp))
    assert_equal [-1, 1], evaluate(op(:fmod, :int8, CA_INT8([-7, 7]), CA_INT8([3, -3])))
    assert_equal [1, 0], evaluate(op(:sign, :uint8, CA_UINT8([200, 0])))
    assert_same_bits [Complex(1.0, -2.0)], evaluate(op(:conj, :cmplx64, CA_COMPLEX([1 + 2i])))
  end

  def test_each_node_wraps_and_constants_arrive_at_run_time
    bytes = CA_UINT8([200, 9])
    halved = ->(addend) { op(:div, :uint8, op(:add, :uint8, bytes, const(addend, :uint8)), const(2, :uint8)) }
    assert_equal [[22, 54], [100, 5]], [evaluate(halved.call(100)), evaluate(halved.call(1))]
  end

  def test_shifts_agree_with_the_views
    random = Random.new(2)
    grid = CArray.int32(4, 1, 9).seq!
    grid[2, 0, 3] = UNDEF
    30.times do
      near, far = Array.new(2) { grid.shape.map { |length| random.rand(-length..length) / 2 } }
      sum = op(:add, :int32, shifted(grid.value, near, :fill, 1000), shifted(grid.reverse, far, :mask))
      views = grid.value.shift(*near.map(&:-@), fill_value: 1000) +
              grid.reverse.shift(*far.map(&:-@), fill_value: UNDEF)
      assert_equal views.to_a, evaluate(sum)
    end
    assert_equal [7, 7], evaluate(op(:neg, :int8, shifted(CA_INT8([1, 2]), [-(2**63)], :fill, -7)))
  end

  def test_out_may_overlap_a_leaf_or_be_any_view
    line = CArray.int32(5).seq!
    assert_equal [-4, -2, 0, 2, 4], evaluate(op(:sub, :int32, line, line.reverse), out: line)
    assert_equal [4, 2, 0, -2, -4], evaluate(op(:neg, :int32, line), out: line.roll(1))
    assert_equal [2, 0, -2, -4, 4], line.to_a
    assert_equal :declined, evaluate(op(:neg, :int32, shifted(line, [1], :fill, 0)), out: line)
  end

  def test_a_zero_divisor_declines_and_leaves_out_untouched
    divisor = CArray.int16(50_000).fill(2).tap { |array| array[-1] = 0 }
    out = CArray.int16(50_000).fill(9)
    zero_at_the_edge = shifted(CArray.int16(50_000).fill(2), [1], :fill, 0)
    [op(:div, :int16, divisor, divisor), op(:rcp, :int16, divisor), op(:mod, :int16, divisor, const(0, :int16)),
     op(:power, :int16, divisor, const(-1, :int16)), op(:rcp, :int16, zero_at_the_edge)]
      .each { |tree| assert_equal [:declined, 50_000], [evaluate(tree, out:), out.count(9)] }
    divisor[-1] = UNDEF
    assert_equal [1, UNDEF], evaluate(op(:div, :int16, divisor, divisor)).last(2)
  end

  def test_what_is_not_known_is_declined
    x = CA_DOUBLE([1, 2])
    names = [op(:gamma, :float64, x), op(:ADD, :float64, x, x), op(:cast, :float64, x), op(:add, :float64, x),
             op(:add, :float64, x, x, kind: :bincmp), op(:add, :float64, x, x, mask: :kleene_or)]
    types = [op(:add, :float32, x, x), op(:bit_neg, :float64, x), op(:cast_int8, :int8, x, mask: :unfit),
             op(:cast_int8, :int8, x), op(:cast_int8, :float32, x), op(:cast_boolean, :boolean, CA_INT([2]))]
    operands = [const(nil, :float64), const(1.0, :object), shifted(x, [1], :wrap, 0.0), shifted(x, [1, 1], :fill, 0.0),
                CA_DOUBLE([1, Float::NAN]).as_type(:int8).as_type(:float64)].map { op(:add, :float64, x, _1) }
    [*names, *types, *operands].each_with_index { |tree, row| assert_equal :declined, evaluate(tree), "row #{row}" }
    assert_equal :declined, evaluate(op(:neg, :float64, CA_DOUBLE([UNDEF])), out: CArray.double(1))
  end

  def test_a_damaged_plan_never_raises
    x = CA_DOUBLE([1, 2])
    make = -> { plan_of(op(:add, :float64, op(:mul, :float64, x, const(2.0, :float64)), shifted(x, [1], :fill, 0.0))) }
    junk = [nil, :other, -1, 99, [], [9, 9], "text", 2**80]
    (0..5).each do |position|
      (make.call.nodes[position] || make.call).members.product(junk) do |member, value|
        plan = make.call
        (plan.nodes[position] || plan)[member] = value
        assert_includes [true, false], CArray::JIT::Evaluator.call(plan, CArray.double(2))
      end
    end
  end

  def test_plans_of_carray_3_0_1
    assert_equal <<~TEXT, run_script(<<~RUBY)
      [:declined, :declined, :declined, :declined, :declined, :declined]
      [[0.5, 0.25], [6.0, 20.0], [-4.0, -2.0], [2.0, 6.0], [false, true]]
    TEXT
      require #{File.join(__dir__, "plans").dump}
      include Plans
      CArray.__send__(:remove_const, :VERSION)
      CArray::VERSION = "3.0.1"
      CArray::Fusion.__send__(:remove_const, :Shifted)
      x = CA_DOUBLE([2, 4])
      f = x.float32
      i = x.int32
      p [op(:round, :float64, x), op(:rcp, :int32, i), op(:bit_lshift, :int32, i, i), op(:fma, :float32, f, f, f),
         op(:pmin, :float64, x, x), op(:add, :float64, x, const(UNDEF, :float64))].map { evaluate(_1) }
      p [evaluate(op(:rcp, :float64, x)), evaluate(op(:fma, :float64, x, x, x)),
         evaluate(op(:neg, :float64, x.reverse), out: CA_DOUBLE([UNDEF, 0])), evaluate(op(:add, :float64, x, x.shift(1))),
         evaluate(op(:not, :boolean, x.lazy < 3))]
    RUBY
  end
end
