# frozen_string_literal: true

Bench.workload :matrix_vector, :jit_contract, size: [1000, 1000], small: [150, 150], tolerance: 1e-13 do
  arrays { |rows, columns| [zeros(:float64, rows), doubles(rows, columns), doubles(columns)] }
  jit { |out, a, x| CArray.jit_contract { |i, k| out[i] = a[i, k] * x[k] } }
  ruby do |out, a, x, _, columns|
    a.each_with_index do |row, i|
      sum = 0.0
      columns.times { |k| sum += row[k] * x[k] }
      out[i] = sum
    end
  end
end

Bench.workload :batched_product, :jit_contract, size: [200, 32], small: [2, 32], tolerance: 1e-13 do
  arrays { |count, n| [zeros(:float64, count, n, n), doubles(count, n, n), doubles(count, n, n)] }
  jit { |out, a, b| CArray.jit_contract(:m, :i, :j) { |k| out[m, i, j] = a[m, i, k] * b[m, k, j] } }
  ruby do |out, a, b, count, n|
    count.times do |m|
      columns = b[m].transpose
      out[m] = a[m].map do |row|
        columns.map do |column|
          sum = 0.0
          n.times { |k| sum += row[k] * column[k] }
          sum
        end
      end
    end
  end
end

Bench.workload :triangular_solve, :jit_for, size: [1500, 1500], small: [200, 200], tolerance: 1e-12 do
  arrays do |n|
    lower = doubles(n, n)
    n.times { |i| lower[i, i] += n }
    [zeros(:float64, n), lower, doubles(n)]
  end
  jit do |x, lower, b, n|
    CArray.jit_for(n) do |i|
      known = 0.0
      i.times { |k| known += lower[i, k] * x[k] }
      x[i] = (b[i] - known) / lower[i, i]
    end
  end
  ruby do |x, lower, b|
    lower.each_with_index do |row, i|
      known = 0.0
      i.times { |k| known += row[k] * x[k] }
      x[i] = (b[i] - known) / row[i]
    end
  end
end

# One tridiagonal system a row, by the Thomas algorithm: many short ones, and a single long one.
{ thomas_batch: [[2000, 128], [100, 128]], thomas_single: [[1, 250_000], [1, 10_000]] }.each do |name, (size, small)|
  Bench.workload name, :jit_for, size:, small: do
    arrays do |*shape|
      below, above = Array.new(2) { doubles(*shape) }
      below[nil, 0] = above[nil, -1] = 0.0
      [zeros(:float64, *shape), zeros(:float64, *shape), below, uniform(:float64, 3.0...4.0, *shape), above,
       doubles(*shape)]
    end
    jit do |x, ratio, below, diagonal, above, right, systems, n|
      CArray.jit_for(systems) do |s|
        ratio[s, 0] = above[s, 0] / diagonal[s, 0]
        x[s, 0] = right[s, 0] / diagonal[s, 0]
        (1...n).each do |i|
          pivot = diagonal[s, i] - below[s, i] * ratio[s, i - 1]
          ratio[s, i] = above[s, i] / pivot
          x[s, i] = (right[s, i] - below[s, i] * x[s, i - 1]) / pivot
        end
        (n - 2).downto(0) { |i| x[s, i] -= ratio[s, i] * x[s, i + 1] }
      end
    end
    ruby do |*arrays, _, n|
      arrays.transpose.each do |x, ratio, below, diagonal, above, right|
        ratio[0] = above[0] / diagonal[0]
        x[0] = right[0] / diagonal[0]
        (1...n).each do |i|
          pivot = diagonal[i] - below[i] * ratio[i - 1]
          ratio[i] = above[i] / pivot
          x[i] = (right[i] - below[i] * x[i - 1]) / pivot
        end
        (n - 2).downto(0) { |i| x[i] -= ratio[i] * x[i + 1] }
      end
    end
  end
end
