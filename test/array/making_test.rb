# frozen_string_literal: true

require "test_helper"

class ArrayMakingTest < Minitest::Test
  RANGES = {
    int8: -128..127, uint8: 0..255, int16: -32_768..32_767, uint16: 0..65_535, int32: -(2**31)..(2**31) - 1,
    uint32: 0..(2**32) - 1, int64: -(2**63)..(2**63) - 1, uint64: 0..(2**64) - 1
  }.freeze

  def test_an_integer_cell_holds_its_whole_range_and_nothing_beyond
    RANGES.each do |type, range|
      array = CArray.new(type, [2]) { range.minmax }
      assert_equal range.minmax, array.to_a
      [range.min - 1, range.max + 1, 2**200, -(2**200), range.max + 1.0].each do |number|
        assert_raises(RangeError, "#{number} in #{type}") { array[0] = number }
      end
      assert_equal range.minmax, array.to_a
    end
  end

  def test_floats_truncate_up_to_the_very_edge
    assert_equal [-128, 127, 0], CA_INT8([-128.99, 127.99, -0.99]).to_a
    assert_equal [0], CA_UINT64([-0.99]).to_a
    assert_equal [-(2**63)], CA_INT64([-(2.0**63)]).to_a
    assert_raises(RangeError) { CA_INT8([-129.0]) }
    assert_raises(RangeError) { CA_INT64([-(2.0**63).next_float]) }
    assert_raises(FloatDomainError) { CA_UINT8([Float::NAN]) }
  end

  def test_a_float_cell_takes_any_real_number
    assert_same_bits [2.0**100, 0.25, 3.0, -0.0], CA_DOUBLE([2**100, 1r / 4, Complex(3, 0), -0.0])
    ["1", nil, true, :one, [1]].each { |value| assert_raises(TypeError) { CArray.double(1).fill(value) } }
  end

  def test_reused_memory_is_zeroed
    [100, 20_000, 400_000].each do |cells|
      3.times do
        assert_equal "\0".b * (cells * 8), CArray.int64(cells).tap { |zeros| zeros.copy.fill(-1) }.dump_binary
        GC.start
      end
    end
  end

  def test_a_block_gets_every_index_in_row_major_order
    seen = []
    array = CArray.int16(2, 1, 3) { |*indices| (seen << indices).size }
    assert_equal [0, 1].product([0], [0, 1, 2]), seen
    assert_equal [[[1, 2, 3]], [[4, 5, 6]]], array.to_a
    assert_equal [0, 2], CArray.empty(:int8, [2]) { |i| 2 * i }.to_a
    assert_equal [], CArray.int8(2, 0) { |_| flunk }.to_a
  end

  def test_conversion_functions
    assert_equal [3, 2, 1], CA_SIZE(3..1).to_a
    assert_equal [3, 2], CA_SHORT(3...1).to_a
    assert_equal [[1.0], [UNDEF]], CA_FLOAT(CA_INT([[1], [UNDEF]])).to_a
    assert_equal [CScalar, 2], [CA_BYTE(CA_DOUBLE(2.5)).class, CA_BYTE(CA_DOUBLE(2.5))[]]
    assert_raises(ArgumentError) { CA_INT([[1, 2], [3]]) }
    assert_raises(ArgumentError) { CA_INT([1, [2]]) }
    assert_raises(ArgumentError) { CA_INT([].tap { |list| list << list }) }
  end

  def test_a_sequence_is_rounded_once_and_stores_nothing_if_it_does_not_fit
    assert_same_bits Array.new(50) { |i| ((i * 0.1.to_r) + 0.7.to_r).to_f }, CArray.double(50).seq!(0.7, 0.1)
    bytes = CArray.uint8(10_000).fill(9)
    assert_raises(RangeError) { bytes.seq!(0.0, 0.03) }
    assert_equal [9], bytes.to_a.uniq
  end

  def test_dup_copies_an_entity_and_shares_a_view
    array = CA_INT([1, UNDEF, 3]).freeze
    assert_equal [5, UNDEF, 3], array.dup.tap { |twin| twin[0] = 5 }.to_a
    assert_predicate array.clone, :read_only?
    root = CA_INT([1, 2])
    root.reverse.dup[0] = 7
    assert_equal [1, 7], root.to_a
  end

  def test_a_subclass_makes_its_own_instances
    grid = Class.new(CArray) { define_method(:initialize) { |side| super(:int8, [side, side]) { 4 } } }
    assert_equal [[4, 4], [4, 4]], grid.new(2).to_a
  end

  def test_a_missing_method_points_to_the_gem
    [-> { CArray.int8(1).median }, -> { CArray.object(1) }].each do |call|
      assert_match(/`carray` gem has the full library/, assert_raises(NoMethodError, &call).message)
    end
    refute_respond_to CArray.int8(1), :median
  end

  def test_inspect
    assert_equal "<CArray.float32(2,2): elem=4 mask=1 mem=16b\n[ [ 1.5, _ ],\n  [ NaN, -0.0 ] ]>",
                 CA_FLOAT([[1.5, UNDEF], [Float::NAN, -0.0]]).inspect
    assert_equal "<CArray.boolean(6,1): elem=6 mem=6b ro\n[ [ 1 ],\n  [ 1 ],\n  [ 1 ],\n  ... ... ...\n  [ 1 ] ]>",
                 CA_BOOLEAN([[true]]).broadcast_to(6, 1).inspect
    assert_match(/mem=2.0kb\n\[ 1000, .*, \.\.\., 2023 \]>/, CArray.int16(1024).seq!(1000).inspect)
  end
end
