# frozen_string_literal: true

require_relative "schedule_helper"

class ScheduledReductionsTest < Minitest::Test
  include ScheduleHelper

  def eight_chains(terms)
    full = terms.size / 8 * 8
    chains = terms.first(full).each_slice(8).inject([0.0] + ([-0.0] * 7)) { |sums, round|
      sums.zip(round).map {
        _1 + _2
      }
    }
    chains = chains.each_slice(2).map { _1 + _2 } while chains.size > 1
    terms.drop(full).inject(chains.first, :+)
  end

  def test_a_fold_has_eight_chains_whichever_loop_has_the_lanes
    [[3, 7], [5, 8], [40, 67], [150, 131]].product(THREADS).each do |(rows, columns), threads|
      a = noise(:float64, rows, columns)
      [a, a.transpose.copy.transpose].each do |matrix|
        out = CArray.double(rows)
        with_threads(threads) do
          CArray.jit_for(rows) do |i|
            sum = 0.0
            columns.times { |j| sum += matrix[i, j] }
            out[i] = sum
          end
        end
        assert_same_bits a.to_a.map { |row| eight_chains(row) }, out
      end
    end
  end

  def test_a_triangular_fold_counts_its_rounds_from_its_own_start
    x = noise(:float64, 40)
    out = CArray.double(40)
    CArray.jit_for(40) do |i|
      sum = 0.0
      (i...40).each { |k| sum += x[k] }
      out[i] = sum
    end
    assert_same_bits Array.new(40) { |i| eight_chains(x.to_a.drop(i)) }, out
  end

  def test_a_callers_real_sum_is_the_same_on_any_threads_and_layout
    x = noise(:float64, 70_001)
    sums = [x, x.reverse.copy.reverse].product(THREADS).map do |cells, threads|
      total = 0.0
      kernel = with_threads(threads) { CArray.jit_for(70_001) { |i| total += cells[i] * cells[i] } }
      assert_match(/vectorised.*threaded/, kernel.explain)
      total
    end
    assert_equal 1, sums.uniq.size
    assert_in_epsilon x.to_a.sum { _1 * _1 }, sums.first, 1e-13
  end

  def test_counts_flags_extremes_and_last_values_are_exact
    LENGTHS.product(THREADS).each do |n, threads|
      x = noise(:float64, n)
      tally = lambda do |run|
        count, seen, peak, last = 3, false, -9.0, -1
        result = run.call do |i|
          count += 1 if x[i] > 1.0
          seen = true if x[i] > 3.99
          peak = x[i] if x[i] > peak
          last = i if x[i] < -3.0
        end
        [[count, seen, peak, last], result]
      end
      actual, kernel = with_threads(threads) { tally.call(->(&block) { CArray.jit_for(n, &block) }) }
      assert_same_bits tally.call(n.method(:times)).first, actual
      assert_match(/vectorised.*threaded/, kernel.explain) if n > 1000
    end
  end

  def test_a_variable_that_each_cell_sets_first_costs_no_threads
    a = noise(:float64, 300, 200)
    out = CArray.double(300)
    sum = 1.0
    kernel = CArray.jit_for(300, reassociate: false) do |i|
      sum = 0.0
      200.times { |j| sum += a[i, j] }
      out[i] = sum
    end
    assert_same_bits a.to_a.map { |row| row.inject(0.0, :+) }, out
    assert_same_bits out[-1], sum
    assert_match(/`i`.*threaded/, kernel.explain)
  end

  def test_an_extreme_brings_its_first_position_and_its_class
    LENGTHS.product(THREADS, [0, 9]).each do |n, threads, start|
      x = noise(:int32, n, range: -3..3).to_type(:float64)
      search = lambda do |run|
        top, at = start, -1
        result = run.call { |i| top, at = x[i], i if x[i] > top }
        [[top, at], result]
      end
      actual, kernel = with_threads(threads) { search.call(->(&block) { CArray.jit_for(n, &block) }) }
      assert_same_bits search.call(n.method(:times)).first, actual
      assert_match(/vectorised.*threaded/, kernel.explain) if n > 1000
    end
  end

  def test_the_position_of_each_rows_least_cell
    explanation = assert_like_ruby([20], CArray.int64(20), noise(:int32, 20, 301, range: 0..50)) do |out, a|
      proc do |i|
        least, at = 99, -1
        301.times { |j| least, at = a[i, j], j if a[i, j] < least }
        out[i] = at
      end
    end
    assert_match(/`j`.*vectorised/, explanation)
  end

  def test_the_first_of_equal_extremes_stays
    [[0.0, -0.0], [-0.0, 0.0]].each do |first, second|
      x = CArray.double(70_001).fill(-1.0)
      x[31], x[32], x[50_000] = first, second, second
      peak = -5.0
      CArray.jit_for(70_001) { |i| peak = x[i] if x[i] > peak }
      assert_same_bits first, peak
    end
  end

  def test_a_count_holds_what_was_added_before_a_failure
    THREADS.each do |threads|
      divisors = CArray.int64(70_001).fill(3)
      divisors[50_000] = 0
      total = 0
      assert_raises(ZeroDivisionError) {
        with_threads(threads) {
          CArray.jit_for(70_001) { |i|
            total += 7 / divisors[i]
          }
        }
      }
      assert_equal 100_000, total
    end
  end

  def test_row_maxima_and_counts_have_lanes_along_the_row
    operands = [CArray.double(20), CArray.int64(20), noise(:float64, 20, 301)]
    explanation = assert_like_ruby([20], *operands) do |peaks, counts, a|
      proc do |i|
        peak = -9.0
        count = 0
        301.times do |j|
          peak = a[i, j] if a[i, j] > peak
          count += 1 if a[i, j] > 0.0
        end
        peaks[i] = peak
        counts[i] = count
      end
    end
    assert_match(/`j`.*vectorised/, explanation)
  end
end
