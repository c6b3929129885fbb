# frozen_string_literal: true

require "test_helper"

class ArrayOperatorsTest < Minitest::Test
  using CArray::CoreExtensions

  INTEGERS = %i[int8 uint8 int16 uint16 int32 uint32 int64 uint64].freeze
  REALS = [0.0, -0.0, 0.5, -2.5, 3.75, 1e300, -1e-300, Float::INFINITY, Float::NAN].freeze

  def test_integer_arithmetic_is_rubys_wrapped_to_the_type
    INTEGERS.each do |type|
      left, right = pairs(edges(type), edges(type) - [0])
      %i[+ - * / % & | ^].each do |operator|
        expected = left.zip(right).map { |a, b| wrapped(a.public_send(operator, b), type) }
        assert_equal expected, array_of(type, left).public_send(operator, array_of(type, right)).to_a,
                     "#{type} #{operator}"
      end
    end
  end

  def test_shifts_and_powers_wrap
    %i[int8 uint16 int64].each do |type|
      left, counts = pairs(edges(type), [0, 1, 7, 15, 16, 63, 64, 100])
      %i[<< >> **].each do |operator|
        expected = left.zip(counts).map { |a, b| wrapped(a.public_send(operator, b), type) }
        assert_equal expected, array_of(type, left).public_send(operator, array_of(type, counts)).to_a,
                     "#{type} #{operator}"
      end
    end
  end

  def test_float_arithmetic_rounds_to_the_type
    left, right = pairs(REALS, REALS)
    %i[+ - * /].product(%i[float32 float64]) do |operator, type|
      a, b = [left, right].map { |cells| array_of(type, cells) }
      expected = array_of(type, a.to_a.zip(b.to_a).map { |x, y| x.public_send(operator, y) })
      assert_same_bits expected, a.public_send(operator, b), "#{type} #{operator}"
    end
  end

  def test_integers_of_any_two_types_compare_by_value
    %i[int8 uint8 uint32 int64 uint64].repeated_permutation(2) do |first, second|
      left, right = pairs(edges(first), edges(second))
      assert_equal left.zip(right).map { |a, b| a < b }, (array_of(first, left) < array_of(second, right)).to_a
    end
    [-(2**70), -1, 300, 2**63, (2**64) - 1, 2**64].product(%i[uint8 int64 uint64]) do |number, type|
      cells = edges(type)
      assert_equal cells.map { |cell| cell >= number }, (array_of(type, cells) >= number).to_a, "#{type} >= #{number}"
    end
    assert_equal [[true], [false]], [(300 > CA_UINT8([255])).to_a, CA_INT8([44]).eq(CScalar.int32 { 300 }).to_a]
  end

  def test_every_small_and_large_exponent_is_repeated_squaring
    (-6..20).each do |exponent|
      power = exponent.abs.digits(2).inject([1.0, 1.3]) { |(r, x), bit| [bit == 1 ? r * x : r, x * x] }.first
      assert_same_bits [exponent.negative? ? 1 / power : power], CA_DOUBLE([1.3])**exponent
    end
  end

  def test_a_cast_hides_only_what_does_not_fit
    floats = CA_FLOAT([-128.5, -129, 127.9, 128, Float::NAN, UNDEF])
    assert_equal [-128, UNDEF, 127, UNDEF, UNDEF, UNDEF], floats.int8.to_a
    assert_equal [[-128, -129], false], [floats[0..1].value.int16.to_a, floats[0..1].value.int16.has_mask?]
    assert_equal [[0, 2**63], CScalar], [CA_DOUBLE([-0.5, 2.0**63]).uint64.to_a, CA_INT(3).double.class]
  end

  def test_results_are_new_entities_masked_only_by_their_operands
    plain = CArray.int32(2, 3).seq!(1)
    assert_equal [true, false], (plain.T * 2).then { |result| [result.entity?, result.has_mask?] }
    assert_equal [[UNDEF, 2, 1], [UNDEF, 5, 3]], (plain / CA_INT([[0, 1, 2]]).tap { |row| row[0] = UNDEF }).to_a
    assert_equal [0, 3], (CArray.int8(0, 3) + CArray.int8(1, 3)).shape
    assert_equal [[UNDEF] * 3] * 2, (plain + UNDEF).to_a
  end

  def test_what_a_type_lacks_is_named
    error = assert_raises(CArray::DataTypeError) { CA_DOUBLE([1]) << 1 }
    assert_equal "float64 arrays have no `<<`", error.message
    [-> { CA_DCOMPLEX([1]) < 1 }, -> { CA_DCOMPLEX([1]).log10 }, -> { CA_BOOLEAN([1]).exp }]
      .each { |call| assert_raises(CArray::DataTypeError, &call) }
    [nil, "1", [1]].each { |operand| assert_raises(TypeError) { CA_INT([1]) + operand } }
  end

  def test_operators_do_not_depend_on_the_evaluator
    evaluator = CArray.expression_evaluator
    CArray.expression_evaluator = ->(*) { flunk "an operator asked the evaluator" }
    assert_equal 60_000.0, (CArray.int8(20_000).fill(1) + 2).sum
  ensure
    CArray.expression_evaluator = evaluator
  end

  def test_the_refinement_gives_numbers_the_arrays_functions
    assert_same_bits [Math.sqrt(3), Math.tanh(0.25), CA_DCOMPLEX([1 + 2i]).cos[0]],
                     [3.sqrt, (1r / 4).tanh, (1 + 2i).cos]
  end

  private

  def bits(type) = CArray.new(type, [1]).bytes * 8

  def wrapped(number, type)
    low = number % (2**bits(type))
    type.start_with?("int") && low[bits(type) - 1] == 1 ? low - (2**bits(type)) : low
  end

  def edges(type) = [0, 1, 3, 100, -1, -7, 2**(bits(type) - 1), (2**(bits(type) - 1)) - 1].map { |n| wrapped(n, type) }
  def pairs(left, right) = left.product(right).transpose
end
