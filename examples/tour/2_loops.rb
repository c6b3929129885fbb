# frozen_string_literal: true

# Loops that name their indices: `jit_for` and `jit_init`.
require_relative "../support"

fibonacci = CArray.int64(10).fill(1)
CArray.jit_for(2...10) { |i| fibonacci[i] = fibonacci[i - 1] + fibonacci[i - 2] }
Example.show "a recurrence", fibonacci.to_a, [1, 1, 2, 3, 5, 8, 13, 21, 34, 55]

remaining = CA_INT64([1, 2, 3, 4])
CArray.jit_for(2.downto(0)) { |i| remaining[i] += remaining[i + 1] }
Example.show "downward", remaining.to_a, [10, 9, 7, 4]

table = CArray.int32(3, 4).jit_init { |i, j| (i + 1) * (j + 1) }
Example.show "jit_init fills its receiver", table.to_a, [[1, 2, 3, 4], [2, 4, 6, 8], [3, 6, 9, 12]]

row_sums = CArray.int64(3).jit_init { |i| (0...4).sum { |j| table[i, j] } }
Example.show "an inner loop", row_sums.to_a, [10, 20, 30]

total = 0
CArray.jit_for(3, 4) { |i, j| total += table[i, j] if table[i, j].even? }
Example.show "into the caller's variable", total, 44

digits = CArray.int32(10)
CArray.jit_for(10) { |i| digits[fibonacci[i] % 10] += 1 }
Example.show "a computed subscript", digits.to_a, [0, 3, 1, 2, 1, 2, 0, 0, 1, 0]
