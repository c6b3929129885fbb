# frozen_string_literal: true

require "test_helper"

# Views that no strides describe are copied in, and what changed is copied back.
class BoxedViewsTest < Minitest::Test
  def gather(root, positions) = root[array_of(:int64, positions)]

  # Notes how many cells each copy out of the view asks for.
  def watched(view)
    sizes = []
    view.define_singleton_method(:[]) { |*keys| super(*keys).tap { |part| sizes << part.size if part.is_a?(CArray) } }
    sizes
  end

  def test_only_the_cells_that_the_kernel_touches_are_moved
    view = CArray.int64(100_000).seq!.roll(1)
    sizes = watched(view)
    out = CArray.int64(100)
    CArray.jit_for(100) { |i| out[i] = view[i + 5000] - view[i + 4990] }
    assert_equal [[10] * 100, [110]], [out.to_a, sizes]
  end

  def test_an_elementwise_pass_moves_a_chunk_at_a_time
    [[300_007], [3, 100_003], [1001, 301]].each do |shape|
      root = CArray.int64(*shape).seq!
      view = root.roll(*shape.map { 1 })
      expected = view.copy.to_a.flatten.map { |v| v * 2 }
      sizes = watched(view)
      assert_equal expected, CArray.jit_map { view * 2 }.to_a.flatten
      assert_operator sizes.max, :<=, 32_768
    end
  end

  def test_a_long_target_is_written_a_chunk_at_a_time_up_to_a_failure
    root = CArray.int64(100_000).fill(-1)
    view = root.roll(1)
    divisor = CArray.int64(100_000).seq!(-70_000)
    assert_raises(ZeroDivisionError) { CArray.jit_each { view = divisor / divisor } }
    assert_equal [1] * 70_000 + [-1] * 30_000, view.to_a
  end

  def test_a_cell_shown_twice_is_read_as_it_was_however_far_apart
    root = CArray.int64(2)
    view = root[CArray.int64(100_000)]
    CArray.jit_each { view += 1 }
    assert_equal [1, 0], root.to_a
  end

  def test_a_cell_that_was_not_changed_is_not_stored
    root = array_of(:float64, [[0.5, 1.5], [2.5, 3.5]])
    whole = root.as_type(:int32)
    CArray.jit_for(2) { |i| whole[i, i] += 10 }
    assert_equal [[10.0, 1.5], [2.5, 13.0]], root.to_a
  end

  def test_cells_written_before_a_failure_are_stored
    root = array_of(:int64, [6, 0, 3])
    view = gather(root, [2, 0, 1])
    assert_raises(ZeroDivisionError) { CArray.jit_for(3) { |i| view[i] = 12 / view[i] } }
    assert_equal [2, 0, 4], root.to_a
  end

  def test_masks_go_out_and_come_back
    root = array_of(:int64, [1, 2, 3])
    view = gather(root, [2, 0])
    CArray.jit_for(1) { |i| view[i] = UNDEF }
    assert_equal [1, 2, UNDEF], root.to_a
    CArray.jit_for(1) { |i| view[i], view[i + 1] = view[i + 1], view[i] }
    assert_equal [UNDEF, 2, 1], root.to_a
  end

  def test_two_names_for_one_view_share_its_box
    root = array_of(:int64, [1, 0, 0])
    view = same = gather(root, [0, 2, 1])
    CArray.jit_for(1..2) { |i| view[i] = same[i - 1] * 2 }
    assert_equal [1, 4, 2], root.to_a
  end

  def test_jit_for_refuses_a_box_that_could_not_see_its_writes
    root = array_of(:int64, [1, 2, 3])
    view = gather(root, [2, 1, 0])
    other = gather(root, [0, 1, 2])
    assert_refused(/`view`.*`root`.*index/) { CArray.jit_for(3) { |i| root[i] = view[i] } }
    assert_refused(/may overlap/) { CArray.jit_for(3) { |i| other[i] = view[i] } }
    assert_equal [4, 4, 4], CArray.int64(3).jit_init { |i| view[i] + root[i] }.to_a
  end

  def test_an_elementwise_pass_reads_an_overlapping_box_first
    root = CArray.int64(100_000).seq!
    turned = root.roll(50_000)
    expected = turned.to_a
    CArray.jit_each { root = turned }
    assert_equal expected, root.to_a
  end

  def test_a_masked_view_that_changes_the_size_of_cells_is_refused
    root = array_of(:float64, [1.0, UNDEF])
    halves = root.refer(:int32, [4])
    assert_raises(ArgumentError) { CArray.jit_map { halves + 1 } }
  end
end
