# frozen_string_literal: true

require_relative "../language/language_helper"

# A batch of small linear systems, by elimination with pivoting; and conjugate gradients on a sparse matrix.
class EquationsTest < Minitest::Test
  include LanguageHelper

  def solve_each(matrices, sides)
    count, n = sides.shape
    solutions = CArray.double(count, n)
    CArray.jit_for(count) do |system|
      a = Array.new(n) { |r| Array.new(n + 1) { |c| c < n ? matrices[system, r, c] : sides[system, r] } }
      n.times do |k|
        pivot = (k...n).max_by { |r| a[r][k].abs }
        raise ZeroDivisionError, "system #{system} is singular" if a[pivot][k].zero?

        (k..n).each { |c| a[k][c], a[pivot][c] = a[pivot][c], a[k][c] } unless pivot == k
        (k + 1).upto(n - 1) do |r|
          factor = a[r][k] / a[k][k]
          (k..n).each { |c| a[r][c] -= factor * a[k][c] }
        end
      end
      (0...n).reverse_each do |r|
        solutions[system, r] = (a[r].last - (r + 1...n).sum { |c| a[r][c] * solutions[system, c] }) / a[r][r]
      end
    end
    solutions
  end

  Sparse = Struct.new(:starts, :columns, :weights) do
    def row_times(row, x) = (starts[row]...starts[row + 1]).sum { |at| weights[at] * x[columns[at]] }

    def solve(b, steps)
      x, r, p = CArray.double(b.size), b.copy, b.copy
      before = b.to_a.sum(&:abs2)
      steps.times do
        curve = after = 0
        q = CArray.double(b.size).jit_init { |i| row_times(i, p).tap { |value| curve += value * p[i] } }
        CArray.jit_for(b.size) { |i| x[i] += before / curve * p[i]; after += (r[i] -= before / curve * q[i])**2 }
        CArray.jit_for(b.size) { |i| p[i] = r[i] + (after / before * p[i]) }
        before = after
      end
      x
    end
  end

  def test_small_systems
    assert_like_ruby { solve_each(noise(9, 4, 4), noise(9, 4)) }
    assert_like_ruby { failure_of { solve_each(CArray.double(1, 2, 2), noise(1, 2)) } }
  end

  def test_conjugate_gradients
    rows = Array.new(20) { |i| [[i - 1, -1], [i, 2.5], [i + 1, -1]].select { |column, _| column.between?(0, 19) } }
    starts = rows.inject([0]) { |ends, row| ends << (ends.last + row.size) }
    assert_like_ruby { Sparse.new(starts, *rows.flatten(1).transpose).solve(noise(20), 6) }
  end
end
