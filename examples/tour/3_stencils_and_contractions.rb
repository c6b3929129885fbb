# frozen_string_literal: true

# Loops that the library writes: `jit_stencil` for a cell's neighbours, and `jit_contract` for sums over an index.
require_relative "../support"

signal = CA_INT32([1, 2, 4, 8])
{ mask: [UNDEF, 5, 10, UNDEF], skip: [0, 5, 10, 0], zero: [2, 5, 10, 4], clamp: [3, 5, 10, 12], wrap: [10, 5, 10, 5] }
  .each do |border, expected|
    Example.show "border: :#{border}", CArray.jit_stencil(signal, border:) { |w| w[-1] + w[1] }.to_a, expected
  end

# An index that appears twice is summed.
m = CA_DOUBLE([[1, 2], [3, 4]])
v = CA_DOUBLE([1, 10])
Example.show "matrix product", CArray.jit_contract { |i, j, k| m[i, k] * m[k, j] }.to_a, [[7, 10], [15, 22]]
Example.show "matrix times vector", CArray.jit_contract { |i, k| m[i, k] * v[k] }.to_a, [21, 43]
Example.show "outer product", CArray.jit_contract { |i, j| v[i] * v[j] }.to_a, [[1, 10], [10, 100]]
Example.show "trace", CArray.jit_contract { |i| m[i, i] }[0], 5

# With the result's axes named, every other index is summed.
Example.show "row sums", CArray.jit_contract(:row) { |column| m[row, column] }.to_a, [3, 7]
