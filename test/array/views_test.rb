# frozen_string_literal: true

require "test_helper"

class ArrayViewsTest < Minitest::Test
  # What a view shows, worked out in plain Ruby: the root's position for each of its cells, or nil for a gap.
  Model = Struct.new(:shape, :positions) do
    def pick(new_shape)
      indices = new_shape.map { |length| [*0...length] }.then { |first, *rest| first.product(*rest) }
      Model.new(new_shape, indices.map { |index| yield(index)&.then { |old| positions[flat(old)] } })
    end

    def flat(index) = index.zip(shape).inject(0) { |position, (at, length)| (position * length) + at }
  end

  def test_chains_of_views_read_and_write_the_cells_that_they_should
    random = Random.new(11)
    400.times do
      root = CArray.int32(3, 4, 6).seq!(1)
      root[random.rand(72)] = UNDEF if random.rand(2).zero?
      view, model = random.rand(1..5).times.inject([root, Model.new([3, 4, 6], [*0...72])]) do |(array, so_far), _|
        another_view(array, so_far, random)
      end
      check_view(root, view, model)
    end
  end

  def test_ranges
    line = CArray.int8(5).seq!
    { (1..) => [1, 2, 3, 4], (..-4) => [0, 1], 3...0 => [3, 2, 1], -1..2 => [4, 3, 2], (5..) => [], 2...2 => [],
      (4..0).step(-2) => [4, 2, 0], (0..4).step(-1) => [], (3..).step(-2) => [3, 1], [nil, -3] => [4, 1],
      [1, 1, 2**70] => [1] }.each { |key, cells| assert_equal cells, line[key].to_a, key.inspect }
    [0..5, 0...6, (6..), -6..0, 2**70, [0, 2**70], [0, -1], 0.5..2, "1", [], [1, 2, 3, 4], [1].each].each do |key|
      assert_raises(IndexError, key.inspect) { line[key] }
    end
    assert_equal [[0], [0]], [CArray.int8(0)[nil].shape, CArray.int8(0)[Range.new(0, -1)].shape]
  end

  def test_freezing_a_view_reaches_its_views_and_not_its_root
    root = CArray.int8(4)
    half = root[0..1]
    inner = half.reverse[0..0]
    half.freeze
    assert_equal [false, true, true, false], [root, half, inner, root[0..1]].map(&:read_only?)
    assert_raises(FrozenError) { half[0] = 1 }
    assert_raises(RuntimeError) { inner.fill(1) }
  end

  def test_another_width_over_gaps_and_its_mask
    words = CA_UINT16([0x0102, 0x0304, UNDEF, 0x0708])
    bytes = words.reverse.refer(:uint8, [7], offset: 0)
    assert_equal [8, 7, UNDEF, UNDEF, 4, 3, 2], bytes.to_a
    bytes[4..6] = [0xaa, 0xbb, 0xcc]
    assert_equal [0x01cc, 0xbbaa, UNDEF, 0x0708], words.to_a
    assert_equal [UNDEF], words.refer(:uint32, [1], offset: 1).to_a
    assert_raises(ArgumentError) { words.refer(:uint32, [1], offset: 3) }
  end

  def test_the_parts_of_a_gathered_complex_array
    numbers = CA_DCOMPLEX([1 + 2i, 3 + 4i, 5 + 6i])
    numbers.roll(1).imag[0..1] = [-1, -2]
    assert_equal [5.0, 1.0, 3.0], numbers.roll(1).real.to_a
    assert_equal [-2.0, 4.0, -1.0], numbers.imag.to_a
  end

  def test_a_store_that_fails_changes_nothing
    cells = 10_000
    late_nan = CArray.double(cells).fill(1).tap { |source| source[-1] = Float::NAN }
    target = CArray.int16(cells).fill(5)
    [-> { target[] = late_nan }, -> { target.as_type(:double)[] = late_nan }, -> { target[] = late_nan.to_a },
     -> { target[] = late_nan.as_type(:int16) }, -> { target.as_type(:double).load_binary(late_nan.dump_binary) }]
      .each { |store| assert_raises(FloatDomainError, &store) }
    assert_raises(ArgumentError) { target.mask = [1, 0] }
    assert_equal [[5], false], [target.to_a.uniq, target.has_mask?]
  end

  def test_a_hidden_cell_need_not_fit
    source = CA_DOUBLE([Float::NAN, 2]).tap { |array| array[0] = UNDEF }
    assert_equal [UNDEF, 2], source.as_type(:int8).to_a
    assert_equal [UNDEF, 2], CArray.int8(2).tap { |target| target.as_type(:double)[] = source }.to_a
  end

  def test_undef_in_a_stored_list_keeps_the_bytes
    array = CA_INT([1, 2, 3])
    array[] = [7, UNDEF, 9]
    assert_equal [[7, UNDEF, 9], [7, 2, 9]], [array.to_a, array.value.to_a]
    assert_equal [[7, 0, 9], 4], [array.strip_mask(0).to_a, CA_INT(UNDEF).strip_mask(4)[]]
    assert_equal [7, 2, 9], array.unmask.to_a
  end

  def test_a_box_of_a_vast_view_costs_the_box
    vast = CA_INT8([[1, 2, 3]]).broadcast_to(2**50, 3).roll(1, 1).shift(1, 0).as_type(:float32)
    assert_equal [[0.0, 0.0], [3.0, 1.0]], vast[0..1, 0..1].copy.to_a
    assert_equal 2.0, vast[-1]
  end

  private

  def check_view(root, view, model)
    before = root.to_a.flatten
    assert_equal model.shape, view.shape
    assert_equal model.positions.map { |at| at ? before[at] : 0 }, view.copy.to_a.flatten
    assert_equal view.to_a.flatten, Array.new(view.elements) { |at| view[at] }
    cells = Array.new(view.elements) { |at| at % 5 == 3 ? UNDEF : -at }
    view[] = cells
    model.positions.zip(cells) { |at, cell| before[at] = cell if at }
    assert_equal before, root.to_a.flatten
  end

  def another_view(array, model, random)
    shape = model.shape
    counts = shape.map { |length| random.rand(-length..length) }
    case random.rand(8)
    when 0 then [array.T, model.pick(shape.reverse, &:reverse)]
    when 1 then [array.reverse, Model.new(shape, model.positions.reverse)]
    when 2 then reshaped(array, model, random)
    when 3 then [array.roll(*counts), model.pick(shape) { |at| at.zip(counts, shape).map { |i, by, n| (i - by) % n } }]
    when 4 then [array.shift(*counts), model.pick(shape) { |at| within(at.zip(counts).map { |i, by| i - by }, shape) }]
    when 5 then [array.as_type(:int64), model]
    else indexed(array, model, random)
    end
  end

  def within(index, shape) = (index if index.zip(shape).all? { |at, length| (0...length).cover?(at) })

  def reshaped(array, model, random)
    rows = (1..array.elements).select { |count| (array.elements % count).zero? }.sample(random:)
    [array.reshape(rows, -1), Model.new([rows, array.elements / rows], model.positions)]
  end

  def indexed(array, model, random)
    keys, lists = model.shape.map { |length| key_and_indices(length, random) }.transpose
    [array[*keys], model.pick(lists.map(&:size)) { |index| index.zip(lists).map { |at, list| list[at] } }]
  end

  def key_and_indices(length, random)
    first, last = Array.new(2) { random.rand(length) }
    stepped = first.step(last, random.rand(1..2) * (last < first ? -1 : 1))
    listed = Array.new(random.rand(1..5)) { random.rand(length) }
    [[nil, [*0...length]], [stepped, stepped.to_a], [CA_INT(listed), listed]].sample(random:)
  end
end
