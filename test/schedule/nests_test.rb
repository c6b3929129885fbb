# frozen_string_literal: true

require_relative "schedule_helper"

class NestsTest < Minitest::Test
  include ScheduleHelper

  SHAPES = [[1, 1], [3, 9], [9, 3], [17, 33], [131, 133]].freeze

  # The block gets the rows, the columns, and arrays from `make`; it answers the explanation.
  def at_every_shape(*patterns, &run)
    explanation = SHAPES.map(&run).last
    patterns.each { |pattern| assert_match pattern, explanation }
  end

  def test_a_matrix_product_is_tiled
    at_every_shape(/`i`.*tiled.*threaded/, /`j`.*vectorised/) do |rows, columns|
      operands = [CArray.double(rows, columns), noise(:float64, rows, 40), noise(:float64, 40, columns, seed: 2)]
      assert_like_ruby([rows, columns], *operands) do |out, a, b|
        proc do |i, j|
          sum = 0.0
          40.times { |k| sum += a[i, k] * b[k, j] }
          out[i, j] = sum
        end
      end
    end
  end

  def test_recurrences_along_rows_run_side_by_side
    at_every_shape(/tiled|vectorised/, /threaded/) do |rows, columns|
      assert_like_ruby([rows, 1...columns], noise(:float64, rows, columns)) do |a|
        proc { |i, j| a[i, j] += 0.5 * a[i, j - 1] }
      end
    end
  end

  def test_column_sums_have_the_outer_loop_in_lanes
    at_every_shape(/`j`.*vectorised/) do |rows, columns|
      assert_like_ruby([columns], CArray.double(columns), noise(:float64, rows, columns)) do |out, a|
        proc do |j|
          sum = 0.0
          rows.times { |i| sum += a[i, j] }
          out[j] = sum
        end
      end
    end
  end

  def test_a_transposed_operand_is_tiled
    at_every_shape(/tiled/) do |rows, columns|
      assert_like_ruby([rows, columns], CArray.double(rows, columns), noise(:float64, columns, rows)) do |out, a|
        proc { |i, j| out[i, j] = a[j, i] + 1.0 }
      end
    end
  end

  def test_loops_that_cut_across_memory_are_swapped
    at_every_shape(/`j`.*vectorised/, /`i`.*threaded/) do |rows, columns|
      assert_like_ruby([columns, rows], noise(:float64, rows, columns), noise(:float64, columns)) do |a, weights|
        proc { |j, i| a[i, j] = (a[i, j] * weights[j]) + i }
      end
    end
  end

  def test_wrapped_and_clamped_subscripts_keep_the_lanes_along_the_row
    at_every_shape(/`j`.*vectorised/) do |rows, columns|
      assert_like_ruby([rows, columns], CArray.double(rows, columns), noise(:float64, rows, columns)) do |out, a|
        proc { |i, j|
          out[i, j] = a[i, (j + 5) % columns] - a[(i - 1) % rows, [j - 2, 0].max] + a[i, j % [columns, 7].min]
        }
      end
    end
  end

  def test_flat_subscripts_are_independent
    at_every_shape(/`i`.*threaded/, /`j`.*vectorised/) do |rows, columns|
      assert_like_ruby([rows, columns], noise(:float64, rows * columns)) do |a|
        proc { |i, j| a[(i * columns) + j] *= 3.0 }
      end
    end
  end

  def test_the_loops_inside_a_time_loop
    at_every_shape(/`step`.*serial/, /`i`.*vectorised/) do |steps, cells|
      assert_like_ruby([steps], noise(:float64, cells + 2), CArray.double(cells + 2)) do |u, v|
        proc do |step|
          (1..cells).each { |i| v[i] = u[i] + (0.2 * (u[i - 1] - (2.0 * u[i]) + u[i + 1])) }
          (1..cells).each { |i| u[i] = v[i] }
        end
      end
    end
  end

  def test_elimination_below_a_pivot
    at_every_shape(/`j`.*vectorised/) do |n, _|
      assert_like_ruby([n], noise(:float64, n, n)) do |a|
        proc do |k|
          ((k + 1)...n).each do |i|
            a[i, k] /= a[k, k]
            ((k + 1)...n).each { |j| a[i, j] -= a[i, k] * a[k, j] }
          end
        end
      end
    end
  end

  def test_inner_loops_whose_lengths_come_from_cells
    at_every_shape(/threaded/) do |rows, columns|
      lengths = noise(:int32, rows * 9, range: 0..columns)
      assert_like_ruby([rows * 9], CArray.double(rows * 9), lengths, noise(:float64, columns)) do |out, length, x|
        proc do |i|
          product = 1.0
          length[i].times { |k| product = (product * 0.5) + x[k] }
          out[i] = product
        end
      end
    end
  end

  def test_a_short_axis_is_unrolled
    explanation = assert_like_ruby([70_001, 3], noise(:float64, 70_001, 3), noise(:float64, 3)) do |points, shift|
      proc { |i, axis| points[i, axis] += shift[axis] }
    end
    assert_match(/`axis`.*unrolled/, explanation)
  end

  def test_each_lane_and_thread_has_its_own_local_array
    [5, 700].each do |width|
      assert_like_ruby([300], CArray.double(300), noise(:float64, 300),
                       noise(:int32, 300, range: 0...width)) do |out, x, pick|
        proc do |i|
          window = CArray.double(width)
          width.times { |k| window[k] = x[i] * k }
          out[i] = window[pick[i]]
        end
      end
    end
  end
end
