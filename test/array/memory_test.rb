# frozen_string_literal: true

require "test_helper"
require "objspace"

class ArrayMemoryTest < Minitest::Test
  def test_only_unmasked_strided_arrays_export
    array = CArray.double(4, 6)
    strided = [array, array.T, array[1..2, (0..4).step(2)], array.refer(:uint8, [192]), array.reverse.flatten]
    others = [array.roll(1, 1), array.shift(0, 1), array.as_type(:double), array.T.flatten, array[CA_INT([1])]]
    assert(strided.all? { |view| CArray.memory_view_available?(view) })
    assert(others.none? { |view| CArray.memory_view_available?(view) })
    array.mask = 0
    assert(strided.none? { |view| CArray.memory_view_available?(view) })
    assert(strided.all? { |view| CArray.memory_view_available?(view.value) })
  end

  def test_wrapped_memory_outlives_its_lender_and_has_a_mask_of_its_own
    shared = CArray.wrap_memory_view(CArray.int64(300, 200).seq!.T[1..2, 0..1])
    3.times { GC.start.then { CArray.int64(300, 200).fill(-1) } }
    shared.flatten[1] = UNDEF
    assert_equal [[1, UNDEF], [2, 202]], shared.to_a
    [BasicObject.new, 1, "text", CArray.allocate].each do |object|
      assert_raises(ArgumentError) { CArray.wrap_memory_view(object) }
    end
    assert_raises(ArgumentError) { CArray.wrap_memory_view(CArray.int8(8), data_type: :double) }
  end

  def test_a_store_between_two_roots_over_the_same_bytes_reads_them_as_they_were
    array = CArray.int32(10_000).seq!
    array[] = CArray.wrap_memory_view(array.reverse)
    assert_equal [*0...10_000].reverse, array.to_a
  end

  def test_a_copy_on_several_threads_has_every_byte
    source = CArray.int32(2_000_003).seq!
    [1, 2, 3].each { |threads| assert_equal(source, with_threads(threads) { source.copy }) }
  end

  def test_an_uninitialized_array_raises
    blank = CArray.allocate
    [:shape, :to_a, :inspect, :copy, :dup, :sum, [:[], 0], [:+, 1]].each do |call|
      assert_raises(TypeError, call.inspect) { blank.public_send(*call) }
    end
    assert_raises(TypeError) { CArray.int8(1)[] = blank }
    assert_raises(TypeError) { CArray.int8(1).__send__(:initialize, :int8, [9]) }
    assert_raises(TypeError) { Marshal.dump(CArray.int8(1)) }
  end

  def test_sizes_beyond_memory_are_refused
    vast = CArray.int8(1).broadcast_to(2**58)
    [-> { CArray.int8(2**58) }, -> { vast.copy }, -> { vast.dump_binary }, -> { vast + 1 }, -> { vast.sort }]
      .each { |make| assert_raises(NoMemoryError, &make) }
    [-> { CArray.int8(2**64) }, -> { CArray.int8(0, 2**40, 2**40) }, -> { vast.as_type(:dcomplex) },
     -> { CArray.int8(1, 1).broadcast_to(2**40, 2**40) }, -> { CArray.int8(1)[*[:_] * 16, nil] }]
      .each { |make| assert_raises(ArgumentError, &make) }
  end

  def test_cells_past_two_to_the_thirty_first
    array = CArray.uint8((2**31) + 10)
    array[(2**31)..] = 7
    array.reverse[0] = UNDEF
    assert_equal [0, 7, UNDEF], [array[(2**31) - 1], array.roll(2)[0], array[(2**31) + 9]]
  end

  def test_views_on_views_are_limited_only_where_each_costs_a_step
    line = CArray.int8(3).seq!
    assert_equal [0, 1, 2], 20_000.times.inject(line) { |view, _| view.reverse }.to_a
    assert_equal [2, 0, 1], Fiber.new { 100.times.inject(line) { |view, _| view.roll(1) }.to_a }.resume
    assert_match(/`copy`/, assert_raises(ArgumentError) { loop { line = line.roll(1) } }.message)
  end

  def test_a_list_that_changes_while_it_is_stored
    list = [1, 2, 3]
    list[0] = Class.new(Numeric) { define_method(:to_f) { list.clear.size.to_f } }.new
    assert_raises(TypeError) { CArray.double(3)[] = list }
  end

  def test_the_collector_knows_the_size
    assert_operator ObjectSpace.memsize_of(CArray.double(1000)), :>=, 8000
    collections = GC.count
    100.times { CArray.empty(:double, [1_000_000]) }
    assert_operator GC.count, :>, collections
  end

  def test_stress_and_compaction
    assert_equal "[3.0, UNDEF, 11.0]\n" * 2, run_script(<<~RUBY)
      make = -> { (CArray.wrap_memory_view(CA_INT([5, 1, 2])).reverse.lazy * 2 + CA_DOUBLE([-1, UNDEF, 1]))[nil] }
      make.call.to_a
      GC.stress = true
      kept = make.call
      p kept.to_a
      GC.stress = false
      GC.auto_compact = true
      2.times { GC.compact }
      p kept.to_a
    RUBY
  end

  def test_ractors
    assert_equal "[[2.0, 3.0], [2.0, 4.0]]\n", run_script(<<~RUBY)
      Warning[:experimental] = false
      shared = Ractor.make_shareable(CA_DOUBLE([0, 1])[nil])
      ractors = [1, 2].map do |factor|
        Ractor.new(shared, factor) { |array, by| (array * by + CArray.int8(2) { 2 }).tap(&:inspect).to_a }
      end
      p ractors.map { |ractor| ractor.respond_to?(:value) ? ractor.value : ractor.take }
    RUBY
  end
end
