# frozen_string_literal: true

require "test_helper"

class FuseTest < Minitest::Test
  CELLS = 10_003
  TYPES = %i[int8 uint16 int64 float32 float64].freeze

  def setup
    @evaluator = CArray.expression_evaluator
    @answers = []
    CArray.expression_evaluator = ->(plan, out) { @evaluator.call(@plan = plan, out).tap { |done| @answers << done } }
  end

  def teardown = CArray.expression_evaluator = @evaluator

  def test_the_kernel_the_walk_and_the_operators_agree
    random = Random.new(7)
    arrays = TYPES.map { |type| CArray.int64(CELLS).random!(-120..120, rng: random).to_type(type) }
    arrays[1][(0..).step(7)] = UNDEF
    arrays << arrays[3].shift(2, fill_value: 1) << arrays[0].roll(1)
    25.times do |seed|
      eager, lazy = [arrays, arrays.map(&:lazy)].map { |leaves| expression(leaves, Random.new(seed), 3) }
      assert_equal eager, lazy.copy, "expression #{seed}"
      assert_equal eager[[5, 40, 3]], lazy[[5, 40, 3]].copy, "expression #{seed}"
    end
    assert_equal [true] * 25, @answers
  end

  def test_only_the_blocks_own_operators_are_lazy
    a = CA_DOUBLE([1, 2])
    result = CArray.fuse do
      [a, doubled(a)].inject { |x, y| (2 * x) + y }
    end
    a[0] = 10
    assert_equal [[22.0, 8.0], true, true], [result.to_a, @doubled.entity?, (a + 1).entity?]
    assert_raises(ArgumentError) { CArray.fuse { a + CArray.double(3) } }
    assert_predicate a + 1, :entity?
  end

  def test_a_bare_name_is_a_stand_in_and_a_copy_is_not
    a = CA_INT([1, 2])
    assert_predicate CArray.fuse { a }, :read_only?
    refute_predicate CArray.fuse { (a + a).copy }, :read_only?
    assert_same_bits(3.0, CArray.fuse { a.sum })
    assert_raises(RangeError) { CArray.fuse { a + (2**40) } }
  end

  def test_the_plan_has_each_array_once_and_reads_through_shifts
    a = CArray.float32(100, 100)
    row = CArray.int8(1, 100)
    gain = CScalar.double { 0.5 }
    CArray.fuse { (a * gain) + (1 - a.shift(1, 0, fill_value: UNDEF)) + row }.copy
    kinds = @plan.nodes.map { |node| node.to_h[:name] || node.class.name[/\w+\z/] }
    assert_equal ["Leaf", "Const", :mul, "Leaf", "Shifted", :sub, :add, "Leaf", :cast_float32, :add], kinds
    assert_equal [0, :float32, false, [-1, 0], %i[mask mask], nil], @plan.nodes[4].to_a
    assert_same a, @plan.leaves.first
    assert_equal [[[100, 100]], true, [true]], [@plan.leaves.map(&:shape).uniq, @plan.masked, @answers]
  end

  def test_a_store_goes_straight_to_its_target_unless_that_would_disturb_a_leaf
    a = CArray.int32(2 * CELLS).seq!
    low = a[0...CELLS]
    high = a[CELLS..]
    low[] = CArray.fuse { low + high }
    high[] = CArray.fuse { high.reverse - low.shift(1, fill_value: UNDEF) }
    assert_equal [CELLS, CELLS + 2, UNDEF, CELLS - 2], a[CA_INT([0, 1, CELLS, CELLS + 1])].to_a
    assert_equal [true, true], @answers
  end

  def test_long_and_shared_expressions
    one = CA_INT([1, 1])
    assert_equal [5001, 5001], 5000.times.inject(one.lazy) { |sum, _| sum + one }.to_a
    assert_equal [2**30] * 2, 30.times.inject(one.lazy) { |sum, _| sum + sum }.to_a
    spread = one.lazy
    error = assert_raises(ArgumentError) { 100.times { spread = spread.shift(1) + spread.shift(-1) } }
    assert_match(/`copy`/, error.message)
  end

  def test_expressions_of_views_of_expressions_fit_a_fibers_stack
    nested = 20.times.inject(CA_INT([1, 2]).lazy) { |inner, _| inner.roll(1).lazy + 1 }
    assert_equal [21, 22], Fiber.new { nested.to_a }.resume
  end

  def test_an_evaluator_that_raises_is_dropped_with_a_warning
    CArray.expression_evaluator = ->(*) { raise "broken" }
    assert_output("", /broken/) { assert_equal [1], (CArray.int8(CELLS).lazy + 1).to_a.uniq }
    assert_nil CArray.expression_evaluator
  end

  private

  def doubled(array) = @doubled = array * 2

  def expression(leaves, random, depth)
    return leaves.sample(random:) if depth.zero?

    x, y = Array.new(2) { expression(leaves, random, random.rand(depth)) }
    case random.rand(6)
    when 0 then (x > y).then_else(x, 3)
    when 1 then x.abs.sqrt - y
    when 2 then (x % 7) + (y**2)
    when 3 then ((x < 5) | y.ne(1)) * y
    else x.public_send(%i[+ - * minimum].sample(random:), y)
    end
  end
end
