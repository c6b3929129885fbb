# frozen_string_literal: true

require "test_helper"

class ForTest < Minitest::Test
  EXTENTS = [0, 1, 7, -4, 2..6, 2...6, (..3), (...3), 4...4, 1...0, 0..-1, (1..9).step(4), (1...9).step(4),
             9.step(0, -3), 9.step(2, -1), 3.step(4, -1), 8.downto(5), 5.upto(8), 8.upto(5), 6.times].freeze

  def indices_of(extent)
    return extent.times.to_a if extent.is_a?(Integer)

    extent.is_a?(Range) && !extent.begin ? Range.new(0, extent.end, extent.exclude_end?).to_a : extent.to_a
  end

  def test_every_kind_of_extent_visits_what_ruby_visits_in_order
    EXTENTS.each do |extent|
      visited = CArray.int64(10)
      count = 0
      CArray.jit_for(extent) { |i| visited[count] = i; count += 1 }
      assert_equal indices_of(extent), visited.to_a.first(count), extent.inspect
    end
  end

  def test_what_is_no_extent_is_refused
    x = CArray.int64(4)
    [1.5, nil, "3", 1.., 0.0..2.0, 3..0, 0.step(2, 0.5), 1.step, [1, 2].each, 2**64, 0..(2**63)].each do |extent|
      assert_refused(/extent/) { CArray.jit_for(extent) { |i| x[i] = 1 } }
    end
    assert_equal [0] * 4, x.to_a
  end

  def test_extents_at_the_edge_of_int64_run_exactly
    top = 2**63 - 1
    [(top - 3)...top, top.step(top - 2, -1), (-top - 1)..(-top + 1), (-top).step(top, top)].each do |extent|
      seen = CArray.int64(3)
      count = 0
      CArray.jit_for(extent) { |i| seen[count] = i; count += 1 }
      assert_equal extent.to_a, seen.to_a
    end
  end

  def test_a_recurrence_is_the_ruby_loop
    x = 0.3
    legendre = array_of(:float64, [1.0, x] + [0.0] * 48)
    expected = legendre.to_a
    step = ->(p) { proc { |i| w = x * p[i - 1]; wy = w - p[i - 2]; p[i] = wy + w - wy / i } }
    (2...50).each(&step.call(expected))
    CArray.jit_for(2...50, &step.call(legendre))
    assert_same_bits expected, legendre
  end

  def test_the_thomas_solver_is_the_ruby_loop_at_every_length
    solve = lambda do |loop, make, n|
      a, b, c, d = [0.5, 4.0, -1.25, 1.0].map { |seed| make.call(Array.new(n) { |k| seed + k / 7.0 }) }
      c[0] /= b[0]
      d[0] /= b[0]
      loop.call(1...n) { |i| pivot = b[i] - a[i] * c[i - 1]; c[i] /= pivot; d[i] = (d[i] - a[i] * d[i - 1]) / pivot }
      loop.call((n - 2).step(0, -1)) { |i| d[i] -= c[i] * d[i + 1] }
      d
    end
    [1, 2, 3, 8, 9, 1000].each do |n|
      assert_same_bits solve.call(->(extent, &body) { extent.each(&body) }, :itself.to_proc, n),
                       solve.call(CArray.method(:jit_for), ->(cells) { array_of(:float64, cells) }, n)
    end
  end

  def test_the_answer_is_the_same_for_every_length_and_thread_count
    [0, 1, 3, 4, 5, 15, 16, 17, 200_003].product([1, 2, 3]) do |n, threads|
      x = CArray.int64(n).seq!(-n / 2)
      out = CArray.int64(n)
      with_threads(threads) { CArray.jit_for(n) { |i| out[i] = x[i] / 7 * 10 + x[i] % -3 } }
      assert_equal x.to_a.map { |v| v / 7 * 10 + v % -3 }, out.to_a
    end
  end

  def test_the_callers_variables_are_assigned_after_a_failure
    divisors = array_of(:int64, [4, 3, 0, 2])
    total = 0
    @last = nil
    assert_raises(ZeroDivisionError) { CArray.jit_for(4) { |i| @last = i; total += 24 / divisors[i] } }
    assert_equal [14, 2], [total, @last]
  end

  def test_a_variable_made_after_the_block_is_not_the_callers
    x = CArray.double(3)
    2.times do
      CArray.jit_for(3) { |i| later = i + 0.5; x[i] = later }
      later ||= :untouched
      assert_equal :untouched, later
    end
  end

  def test_a_frozen_objects_variable_is_refused_before_anything_is_written
    x = CArray.int64(2)
    counter = Object.new
    counter.instance_variable_set(:@count, 0)
    assert_raises(FrozenError) { counter.freeze.instance_eval { CArray.jit_for(2) { |i| x[i] = 1; @count += 1 } } }
    assert_equal [0, 0], x.to_a
  end

  def test_a_refused_call_gives_no_mask
    holed = array_of(:float64, [UNDEF, 1.0])
    out = CArray.double(2)
    assert_refused { CArray.jit_for(3) { |i| out[i] = holed[i] } }
    refute_predicate out, :has_mask?
  end

  def test_jit_init_fills_and_answers_its_receiver
    grid = CArray.int16(2, 3)
    assert_same(grid, grid.jit_init { |row, column| row * 10 - column })
    assert_equal [[0, -1, -2], [10, 9, 8]], grid.to_a
    assert_raises(RuntimeError) { grid.freeze.jit_init { |row, column| row + column } }
  end

  def test_mistakes_in_the_call_are_named
    x = CArray.double(2)
    assert_refused(/block/) { CArray.jit_for(2) }
    error = assert_raises(ArgumentError) { CArray.jit_for(2, threads: 1) { |i| x[i] = 1.0 } }
    assert_match(/unknown keyword: :threads/, error.message)
  end

  def test_a_refusal_knows_its_place
    x = CArray.double(2)
    error = assert_refused(/rand/) { CArray.jit_for(2) { |i| x[i] = rand } }
    assert_equal [__FILE__, __LINE__ - 1, 68], error.location.to_a
  end
end
