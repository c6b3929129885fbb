# frozen_string_literal: true

# Work on each cell by itself: `jit_each`, `jit_map` and `fuse`.
require_relative "../support"

a = CA_DOUBLE([1, 2, 3, 4])
b = CA_DOUBLE([10, 20, 30, 40])
out = CArray.double(4)

# In the block, an array's name stands for its current cell.
CArray.jit_each { out = a + b * 2 }
Example.show "jit_each writes", out.to_a, [21.0, 42.0, 63.0, 84.0]
Example.show "jit_map returns", CArray.jit_map { a > 2 ? b : -b }.to_a, [-10.0, -20.0, 30.0, 40.0]
Example.show "fuse takes an array expression", CArray.fuse { a * b + 1 }.to_a, [11.0, 41.0, 91.0, 161.0]

# A captured number is read at each call, and changing it compiles nothing.
scaled = [2.0, 0.5].map { |gain| CArray.jit_map { a * gain }[3] }
Example.show "one kernel, two gains", scaled, [8.0, 2.0]

column, row = CA_INT32([[1], [2]]), CA_INT32([[1, 10, 100]])
Example.show "an axis of one cell stretches", CArray.jit_map { column * row }.to_a, [[1, 10, 100], [2, 20, 200]]

whole = CA_INT32([-7, 7])
Example.show "division is Ruby's", CArray.jit_map { whole / 2 }.to_a, [-4, 3]

z = CA_CMPLX128([Complex(3, 4), Complex(0, 1)])
Example.show "so are complex numbers", CArray.jit_map { z * z }.to_a, [Complex(-7, 24), Complex(-1, 0)]
