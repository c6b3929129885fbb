# frozen_string_literal: true

# Missing cells, and writing through views.
require_relative "../support"

rain = CA_DOUBLE([2, 0, 5, 1])
rain[1] = UNDEF
Example.show "a missing cell stays missing", CArray.jit_map { 10 / rain }.to_a, [5.0, UNDEF, 2.0, 10.0]
Example.show "unless the block asks", CArray.jit_map { rain == UNDEF ? 0.0 : rain }.to_a, [2.0, 0.0, 5.0, 1.0]
Example.show "a block can hide one", CArray.jit_map { rain > 4 ? UNDEF : rain }.to_a, [2.0, UNDEF, UNDEF, 1.0]

grid = CArray.int32(3, 3).seq!
middle = grid[nil, 1]
CArray.jit_each { middle *= 10 }
Example.show "a column, in place", grid.to_a, [[0, 10, 2], [3, 40, 5], [6, 70, 8]]

# Like an array expression, `jit_each` reads the values from before the call.
mirrored = grid.transpose
CArray.jit_each { grid += mirrored }
Example.show "plus its own transpose", grid.to_a, [[0, 13, 8], [13, 80, 75], [8, 75, 16]]

large = grid[grid.gt(50)]
CArray.jit_each { large = 50 }
Example.show "through a selection", grid.to_a, [[0, 13, 8], [13, 50, 50], [8, 50, 16]]
