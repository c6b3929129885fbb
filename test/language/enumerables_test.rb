# frozen_string_literal: true

require_relative "language_helper"

class EnumerablesTest < Minitest::Test
  include LanguageHelper

  def test_sum_is_compensated
    terms = [1.0, 1e100, 3, -1e100, 0.1, 0.2]
    assert_like_ruby { CArray.double(7).jit_init { |n| (0...n).sum { |k| terms[k] } / 2 } }
    assert_like_ruby { CArray.double(1).jit_init { terms.sum + [0.1, 0.2, 0.3].sum } }
    assert_like_ruby { CArray.double(1).jit_init { terms.sum(0.5) { |v| v * v * 1e-190 } } }
  end

  def test_searches_and_counts
    x = [4, -1, 7, 7, 0]
    assert_like_ruby do
      CArray.int64(9, 9).jit_init do |i, k|
        truths = [x.any? { |v| v == i }, x.all? { |v| v < i }, x.none? { |v| v > i }, x.include?(i)]
        [x.count(i), x.count { |v| v > i }, x.index(i) || -1, x.find_index { |v| v > i } || -1,
         x.find { |v| v > i } || 99, *truths.map { |truth| truth ? 1 : 0 }][k]
      end
    end
  end

  def test_extremes_keep_the_first_of_equals
    x = [0.0, -0.0, 2.0, -2.0]
    assert_like_ruby do
      CArray.double(4, 6).jit_init do |i, k|
        [x.take(i + 1).min, x.drop(i).max, x.max_by(&:abs), x.each_with_index.min_by { |v, _| (v - i).abs }.last,
         *x.map { |v| v + i }.minmax][k]
      end
    end
  end

  def test_the_nearest_row_of_a_table
    places = [[0.0, 0.0], [3.0, 1.0], [5.0, 5.0]]
    assert_like_ruby do
      CArray.double(6).jit_init { |i| x, y = places.min_by { |a, b| Math.hypot(a - i, b - i) }; x - (2 * y) }
    end
  end

  def test_inject
    x = noise(7).to_a
    assert_like_ruby { CArray.double(3).jit_init { |i| x.inject(i) { |sum, v| (sum * 0.5) + v } } }
    assert_like_ruby { CArray.double(1).jit_init { x.reduce(:*) + x.inject(2, :-) } }
    assert_like_ruby { CArray.int64(9).jit_init { |n| (1..n).inject([0, 1]) { |(a, b), _| [b, a + b] }.first } }
  end

  def test_chains
    x = [3, 1, 4, 1, 5, 9, 2, 6]
    assert_like_ruby do
      CArray.int64(6, 10).jit_init do |i, k|
        [x.select { |v| v > i }.each_with_index.sum { |v, place| v * place }, x.reject(&:even?).size,
         x.zip(x.reverse).sum { |a, b| (a - i) * b }, x.each_cons(2).count { |a, b| b - a > i },
         x.map.with_index { |v, place| v * place }.max, x.filter_map { |v| v * i if v.odd? }.sum,
         x.flat_map { |v| [v, -i] }.inject { |a, b| ((a * 3) + b) % 101 }, x.combination(2).count { |a, b| a + b == i },
         [-1, 1].product(x).min_by { |a, b| (a * b) + i }.sum, x[i..].first(2).sum + x[i, 2].last + x.last(3).first][k]
      end
    end
  end

  def test_a_map_finishes_before_the_next_block_writes_what_it_read
    assert_like_ruby do
      x = noise(20)
      CArray.jit_for(1) { (0...20).map { |k| x[(k + 19) % 20] }.each_with_index { |v, k| x[k] = v } }
      x
    end
  end

  def test_a_map_that_nothing_takes_still_runs
    assert_like_ruby do
      x = CArray.int64(12)
      fill = -> { (0...12).map { |k| x[k] = k * k } }
      CArray.jit_for(1) { fill.call }
      x
    end
  end

  def test_local_arrays_grow_to_hold_what_is_stored
    x = noise(30)
    assert_like_ruby do
      CArray.double(30).jit_init do |i|
        bins = [0] * 4
        seen = Array.new(4)
        i.times { |k| bins[k % 3] += x[k]; seen[k % 4] = k > 5 }
        (bins[0] + 1) / 2 + (bins[3] + 1) / 2 + (seen[i % 4] ? 100 : 0)
      end
    end
  end

  def test_nested_local_arrays
    size = 11
    assert_like_ruby do
      CArray.double(4).jit_init do |i|
        small = [[1.0, 2.0], [3.0, 4.0]]
        large = Array.new(size) { |r| Array.new(3) { |c| r * c * 0.5 } }
        small[i / 2][i % 2] *= -1
        large[i][i % 3] = 7.0
        small.sum { |row| row.inject(:*) } + large.sum(&:max) + small.transpose.flatten.rotate.first
      end
    end
  end

  def test_arrays_whose_lengths_vary
    x = noise(40)
    assert_like_ruby do
      CArray.double(40).jit_init do |i|
        window = (0..i).map { |k| x[k] }
        positive = []
        window.each { |v| positive << v if v > 0 }
        positive.push(1.0, 2.0, 0.5)
        window.sort[window.size / 2] + positive.pop + positive.sort[1] + positive[-1] + positive.size
      end
    end
    assert_raises(IndexError) { CArray.double(3).jit_init { |i| (0..i).map { |k| x[k] }[2] } }
    assert_raises(NoMemoryError) { CArray.int64(1).jit_init { all = []; 20_000.times { |k| all << k }; all.size } }
  end

  def test_a_short_state_goes_round_a_loop
    assert_like_ruby do
      CArray.double(3).jit_init do |i|
        state = [1.0, i]
        20.times { state = state.zip([state[1], -state[0]]).map { |y, slope| y + (0.1 * slope) } }
        state[i % 2]
      end
    end
  end

  def test_arrays_replace_one_another_round_a_loop
    width = 12
    assert_like_ruby do
      CArray.int64(20).jit_init do |i|
        first = row = Array.new(width) { |k| k }
        i.times do |step|
          before = row
          row = before.map { |v| v + 1 } if step % 3 != 1
          row[step % width] += before[(step + 1) % width] * 2
        end
        (row.sum * 1000) + first.sum
      end
    end
  end

  def test_an_array_that_a_pass_replaces_without_reading
    width = 3
    assert_like_ruby do
      CArray.int64(3).jit_init do |i|
        row = Array.new(width, 1)
        i.times { |step| row = Array.new(width) { step + 5 }; next if step > i }
        row.sum
      end
    end
  end

  def test_two_names_for_one_array_see_each_others_writes
    assert_like_ruby { CArray.int64(2).jit_init { |i| a = [1, 2]; b = a; c = a.dup; b[i] = 9; (a.sum * 100) + c.sum } }
  end

  def test_views_are_the_arrays_own_cells
    assert_like_ruby do
      grid = CArray.int64(4, 5).seq!
      out = CArray.int64(4)
      CArray.jit_for(4) do |i|
        row = grid[i, nil]
        row[-1] = row[0] * 7
        out[i] = grid[nil, i].sum + grid[i, 1..i + 1].max + grid[1..2, 2..-1][1, 2]
      end
      [grid, out]
    end
    x = noise(5)
    assert_raises(IndexError) { CArray.double(5).jit_init { |i| x[i - 1..i].max } }
  end

  def test_intrinsics_of_local_carrays
    x = doubles(2.0, Float::NAN)
    assert_same_bits [-1.0, -3.0], CArray.jit_map { w = CArray.double(3); w[0], w[1] = x, -3.0; min(w) + max(w) }
    assert_same_bits [2.0, 0.0], CArray.jit_map { w = CArray.float(3); w[0], w[1] = x, -3.0; sort(w); w[x > 0 ? 2 : 1] }
    assert_refused(/leaves `w`/) { CArray.jit_map { w = CArray.double(3); w[3] + x } }
    assert_refused(/literals and captured integers/) { CArray.jit_map { w = CArray.double(x.to_i); w[0] } }
  end

  def test_a_captured_array_is_read_only
    table = [1, 2]
    assert_refused(/read only/) { CArray.jit_for(2) { |i| table[i] = 0 } }
    assert_refused(/read only/) { CArray.jit_for(2) { |i| table << i } }
  end
end
