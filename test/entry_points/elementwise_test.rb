# frozen_string_literal: true

require "test_helper"

class ElementwiseTest < Minitest::Test
  def test_jit_map_makes_a_new_array_of_the_broadcast_shape
    column = array_of(:int32, [[1], [2]])
    row = array_of(:float64, [[0.5, 0.25, 4.0]])
    gain = CScalar.double { 2.0 }
    result = CArray.jit_map { column * row * gain }
    assert_same_bits [[1.0, 0.5, 8.0], [2.0, 1.0, 16.0]], result
    refute_predicate result, :has_mask?
  end

  def test_shapes_that_do_not_broadcast_write_nothing
    out = CArray.double(2, 3)
    [CArray.double(3), CArray.double(2, 2), CArray.double(3, 3)].each do |other|
      other[0] = UNDEF
      assert_raises(ArgumentError) { CArray.jit_each { out = other + 1.0 } }
    end
    refute_predicate out, :has_mask?
  end

  def test_an_empty_array_is_never_touched
    none = CArray.double(0, 3)
    assert_equal [0, 3], CArray.jit_map { none * 2.0 }.shape
    CArray.jit_each { none = UNDEF }
    assert_empty none.to_a
  end

  def test_a_written_array_gains_a_mask_only_when_one_is_involved
    source = array_of(:float64, [1.0, 2.0, 3.0])
    out = CArray.double(3)
    copy = -> { CArray.jit_each { out = source } }
    copy.call
    refute_predicate out, :has_mask?
    source[1] = UNDEF
    copy.call
    assert_equal [1.0, UNDEF, 3.0], out.to_a
  end

  def test_views_of_one_root_gain_their_mask_together
    holed = array_of(:int64, [UNDEF, 5])
    root = array_of(:int64, [[1, 2], [3, 4]])
    top = root[0, nil]
    bottom = root[1, nil]
    CArray.jit_each { top = holed + bottom; bottom = top * 2 }
    assert_equal [[UNDEF, 9], [UNDEF, 18]], root.to_a
  end

  def test_a_read_only_target_is_refused
    out = CArray.double(2).freeze
    assert_raises(RuntimeError) { CArray.jit_each { out += 1.0 } }
  end

  def test_one_block_follows_its_captures_from_type_to_type
    halve = ->(x, by) { CArray.jit_map { x / by }.to_a }
    2.times do
      assert_same_bits [3, -4], halve.call(array_of(:int8, [7, -7]), 2)
      assert_same_bits [3.5, -3.5], halve.call(array_of(:int8, [7, -7]), 2.0)
      assert_same_bits [[3.5]], halve.call(array_of(:float64, [[7.0]]), 2)
      assert_same_bits [UNDEF, 1], halve.call(array_of(:int8, [UNDEF, 3]), 2)
    end
  end

  def test_a_stencil_answers_into_and_reads_it_as_it_was
    line = array_of(:int64, [1, 2, 4, 8])
    assert_same(line, CArray.jit_stencil(line, border: :wrap, into: line) { |w| w[-1] + w[1] })
    assert_equal [10, 5, 10, 5], line.to_a
  end

  def test_a_stencils_borders
    line = array_of(:int64, [1, 2, 4])
    { mask: UNDEF, skip: 0, zero: 1, clamp: 11, wrap: 41 }.each do |border, first|
      assert_equal [first, 12, 24], CArray.jit_stencil(line, border: border) { |w| w[-1] * 10 + w[0] }.to_a
    end
  end

  def test_a_stencils_arguments_are_checked
    line = CArray.double(3)
    assert_equal :float32, CArray.jit_stencil(line, type: :float) { |w| w[0] }.data_type
    assert_refused(/border/) { CArray.jit_stencil(line, border: :mirror) { |w| w[0] } }
    assert_refused(/type.*into/) { CArray.jit_stencil(line, type: :float64, into: line) { |w| w[0] } }
    assert_refused(/array/) { CArray.jit_stencil { |w| w[0] } }
    assert_refused { CArray.jit_stencil(1.5) { |w| w[0] } }
  end
end
