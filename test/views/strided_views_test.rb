# frozen_string_literal: true

require "fiddle"
require "test_helper"

class StridedViewsTest < Minitest::Test
  VIEWS = [:itself, :transpose, :reverse, ->(a) { a[1..3, (0..8).step(3)] }, ->(a) { a[3..0, 2..7].transpose }].freeze

  def test_a_view_is_read_and_written_in_place
    VIEWS.product([false, true]) do |make, holed|
      root, expected = Array.new(2) { CArray.int32(5, 9).seq!.tap { |a| a[1, 3] = UNDEF if holed } }
      view, twin = [root, expected].map(&make)
      twin.shape[0].times do |i|
        twin.shape[1].times { |j| twin[i, j] = twin[i, j] * 3 - i unless twin[i, j] == UNDEF }
      end
      CArray.jit_for(*view.shape) { |i, j| view[i, j] = view[i, j] * 3 - i }
      assert_equal expected.to_a, root.to_a
    end
  end

  def test_jit_for_sees_its_writes_through_another_view_and_jit_each_does_not
    [9, 200_001].each do |n|
      looped, passed = Array.new(2) { CArray.int64(n + 1).fill(1) }
      from, to = looped[0...n], looped[1..n]
      CArray.jit_for(n) { |i| to[i] = from[i] + 1 }
      from, to = passed[0...n], passed[1..n]
      CArray.jit_each { to = from + 1 }
      assert_equal [(1..n + 1).to_a, [1] + [2] * n], [looped.to_a, passed.to_a]
    end
  end

  def test_cells_may_lie_at_any_address
    bytes = CArray.uint8(8 * 40 + 1)
    cells = bytes[1..].refer(:float64, [40])
    CArray.jit_for(40) { |i| cells[i] = i / 8.0 }
    assert_equal Array.new(40) { |i| i / 8.0 }, bytes.dump_binary.unpack("xd*")
  end

  def test_another_librarys_memory_is_an_operand
    memory = Fiddle::Pointer.malloc(4, Fiddle::RUBY_FREE)
    memory[0, 4] = "ABCD"
    assert_equal [66, 67, 68, 69], CArray.jit_map { memory + 1 }.to_a
    assert_refused { CArray.int8(5).jit_init { |i| memory[i] } }
    assert_raises(RuntimeError) { CArray.jit_for(4) { |i| memory[i] = 0 } }
  end
end
