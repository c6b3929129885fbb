# frozen_string_literal: true

require_relative "schedule_helper"

class RecurrenceTest < Minitest::Test
  include ScheduleHelper

  def test_legendre_polynomials
    LENGTHS.drop(2).each do |n|
      values = CArray.double(n)
      values[0..1] = [1.0, 0.3]
      explanation = assert_like_ruby([2...n], values) do |p|
        proc { |i| p[i] = ((((2 * i) - 1) * 0.3 * p[i - 1]) - ((i - 1) * p[i - 2])) / i }
      end
      assert_match(/serial, because .*`p`/, explanation) if n > 1000
    end
  end

  def test_the_thomas_solver
    LENGTHS.drop(2).each do |n|
      system = [noise(:float64, n, range: 3.0..4.0), *[2, 3, 4].map { |seed|
                                                       noise(:float64, n, range: -1.0..1.0, seed: seed)
                                                     }]
      assert_like_ruby([1...n], *system) do |diagonal, lower, upper, right|
        proc do |i|
          factor = lower[i] / diagonal[i - 1]
          diagonal[i] -= factor * upper[i - 1]
          right[i] -= factor * right[i - 1]
        end
      end
      assert_like_ruby([(n - 2).step(0, -1)], *system) do |diagonal, _, upper, right|
        proc { |i| right[i] = (right[i] - (upper[i] * right[i + 1])) / diagonal[i] }
      end
    end
  end

  def test_overlapping_views_see_each_others_writes
    LENGTHS.drop(2).each do |n|
      explanation = assert_like_ruby([n - 2], noise(:float64, n)) do |whole|
        behind = whole[0...-2]
        ahead = whole[2..]
        proc { |i| ahead[i] = (behind[i] * 0.5) + 1.0 }
      end
      assert_match(/share memory/, explanation) if n > 1000
    end
  end

  def test_two_names_for_the_same_cells_keep_their_lanes
    explanation = assert_like_ruby([70_001], noise(:float64, 70_001)) do |whole|
      same = whole[nil]
      proc { |i| same[i] = (whole[i] * 0.5) + same[i] }
    end
    assert_match(/vectorised/, explanation)
  end

  def test_interleaved_columns_do_not_overlap
    explanation = assert_like_ruby([70_001], noise(:float64, 70_001, 2)) do |points|
      x = points[nil, 0]
      y = points[nil, 1]
      proc { |i| y[i] = x[i] / 3.0 }
    end
    assert_match(/threaded/, explanation)
  end

  def test_a_histogram_has_threads_and_loses_no_update
    x = noise(:float64, 70_001, range: 0.0...8.0)
    explanation = assert_like_ruby([70_001], CArray.int32(8, 2).fill(5), x) do |bins, cells|
      proc { |i| bins[cells[i].floor, i % 2] += 9 }
    end
    assert_match(/threaded/, explanation)
  end

  def test_a_histogram_that_fails_holds_the_counts_before_the_failure
    [3, 40_000, 70_000].each do |bad|
      x = noise(:float64, 70_001, range: 0.0...8.0)
      x[bad] = 8.0
      assert_like_ruby([70_001], CArray.int64(8), x) { |bins, cells| proc { |i| bins[cells[i].floor] += 1 } }
    end
  end

  def test_a_weighted_histogram_keeps_its_order
    x = noise(:float64, 70_001, range: 0.0...8.0)
    explanation = assert_like_ruby([70_001], CArray.double(8), x) do |bins, cells|
      proc { |i| bins[cells[i].floor] += cells[i] }
    end
    assert_match(/serial, because a cell of `bins`/, explanation)
  end
end
