# frozen_string_literal: true

require "test_helper"

class ArrayReductionsTest < Minitest::Test
  BLOCK = 8192

  def test_a_sum_is_eight_chains_in_fixed_blocks_whatever_the_layout_and_threads
    random = Random.new(5)
    [0, 7, 8, 100, BLOCK, BLOCK + 1, (40 * BLOCK) + 13].each do |length|
      cells = Array.new(length) { random.rand(-1.0..1.0) * (10**random.rand(8)) }
      expected = cells.each_slice(BLOCK).inject(0.0) { |total, block| total + in_eight_chains(block) }
      array = CA_DOUBLE(cells)
      [array, array.reverse.copy.reverse, array.as_type(:double)].product([1, 3]) do |view, threads|
        assert_same_bits expected, with_threads(threads) { view.sum }, "#{length} cells"
      end
    end
  end

  def test_every_choice_of_axes_skips_missing_cells
    array = CArray.int16(3, 4, 5) { |i, j, k| (i + j + k) % 4 == 1 || [i, j] == [2, 2] ? UNDEF : (7 * i) - (j * k) }
    [[0], [1], [2], [0, 1], [0, 2], [2, 1]].each do |axis|
      groups = grouped(array, axis)
      { sum: ->(cells) { cells.sum.to_f }, count: :size.to_proc, min: ->(cells) { cells.min || UNDEF },
        max: ->(cells) { cells.max || UNDEF }, prod: ->(cells) { cells.inject(1, :*).abs.to_f },
        mean: ->(cells) { cells.empty? ? UNDEF : cells.sum.fdiv(cells.size) } }.each do |name, answer|
        result = (name == :prod ? array.abs : array).public_send(name, axis:)
        assert_equal groups.map(&answer), result.to_a.flatten, "#{name} along #{axis}"
      end
    end
    assert_equal [[1, 4, 1], [1, 1, 1]],
                 [array.max(axis: [0, 2], keep_axis: true).shape, array.sum(keep_axis: true).shape]
    [[], [0, -3], 3, 0.0].each { |axis| assert_raises(ArgumentError) { array.sum(axis:) } }
  end

  def test_extremes_across_blocks
    array = CArray.float32(3 * BLOCK).fill(Float::NAN)
    assert_same_bits [Float::NAN, UNDEF], [array.min, array.min_addr]
    array[0...BLOCK] = UNDEF
    array[[BLOCK + 5, 2, BLOCK]] = Float::INFINITY
    assert_same_bits [Float::INFINITY, Float::INFINITY, BLOCK + 5], [array.min, array.max, array.min_addr]
    assert_same_bits [UNDEF, UNDEF], [array.fill(UNDEF).max, CArray.int8(0).min]
  end

  def test_extremes_keep_every_integer_type
    %i[int8 uint8 int32 uint32 int64 uint64].each do |type|
      cells = CA_INT64([-1, 0, 2**62, -(2**63), 127, 128]).to_type(type)
      assert_equal cells.to_a.min, cells.min
      assert_equal cells.to_a.max, cells.max
    end
    flags = CA_BOOLEAN([[0, 1]])
    assert_equal [false, true, [true]], [flags.min, flags.max, flags.max(axis: 1).to_a]
  end

  def test_spread
    rows = CA_FLOAT([[1, 2, 6], [5, UNDEF, UNDEF]])
    assert_same_bits [[7.0, UNDEF], [Math.sqrt(7), UNDEF]], [rows.variance(axis: 1), rows.stddev(axis: 1)]
    assert_same_bits 4.0, CA_COMPLEX([1 + 1i, -1 - 1i]).variance
    assert_same_bits [UNDEF, UNDEF], CArray.double(2, 0).mean(axis: 1)
  end

  def test_count_and_where
    array = CA_INT([[0, 2], [UNDEF, 2]])
    assert_equal [3, 2, 1, 0, [0, 2]],
                 [array.count, array.count(2), array.count(UNDEF), array.count(2.5), array.count(2, axis: 0).to_a]
    assert_equal [1, 3], array.where.to_a
    assert_equal [0], CA_DOUBLE([Float::NAN, -0.0]).where.to_a
    assert_raises(CArray::DataTypeError) { CA_BOOLEAN([1]).count(2) }
  end

  def test_sort_is_a_live_stable_view
    array = CA_DOUBLE([[0.0, UNDEF, -1], [-0.0, Float::NAN, -Float::INFINITY]])
    assert_same_bits [-Float::INFINITY, -1.0, 0.0, -0.0, Float::NAN, UNDEF], array.sort
    assert_same_bits [[0.0, Float::NAN, -Float::INFINITY], [-0.0, UNDEF, -1.0]], array.sort(axis: 0)
    array.sort[0] = 8
    assert_equal 8.0, array[1, 2]
    assert_equal [0, (2**64) - 1, UNDEF], CA_UINT64([UNDEF, (2**64) - 1, 0]).sort.to_a
  end

  private

  def in_eight_chains(cells)
    whole = cells.size / 8 * 8
    chains = [[0.0, *[-0.0] * 7], *cells.first(whole).each_slice(8)].transpose.map { |chain| chain.inject(:+) }
    chains = chains.each_slice(2).map { |a, b| a + b } while chains.size > 1
    cells.drop(whole).inject(chains.first, :+)
  end

  # The present cells of each result, in row-major order.
  def grouped(array, axes)
    indices = array.shape.map { |length| [*0...length] }.then { |first, *rest| first.product(*rest) }
    groups = indices.group_by { |index| index.reject.with_index { |_, axis| axes.include?(axis) } }
    groups.sort.map { |_, members| members.map { |index| array[*index] } - [UNDEF] }
  end
end
