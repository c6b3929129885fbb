# frozen_string_literal: true

# Rotating a cloud of points, and finding its long axis again from the covariance. Each step is a contraction: an index
# that appears twice is summed.
require_relative "../support"

POINTS = 60_000
TILT = 0.5

def by_contraction(points, rotation)
  turned = CArray.jit_contract { |n, i, k| rotation[i, k] * points[n, k] }
  [turned, CArray.jit_contract { |i, j, n| turned[n, i] * turned[n, j] / POINTS }]
end

def by_ruby(points, rotation)
  turned = points.map { |point| rotation.map { |row| (0..2).sum { |k| row[k] * point[k] } } }
  [turned, Array.new(3) { |i| Array.new(3) { |j| turned.sum { |point| point[i] * point[j] } / POINTS } }]
end

# The power method: multiplying by a matrix again and again leaves its strongest direction.
def long_axis(covariance)
  50.times.inject(CA_DOUBLE([1, 1, 1])) do |axis, _|
    stretched = CArray.jit_contract { |i, k| covariance[i, k] * axis[k] }
    stretched / Math.sqrt((stretched * stretched).sum)
  end
end

rng = CArray::Rng.new(seed: 2)
spread = [3.0, 0.8, 0.3]
points = CArray.double(POINTS, 3).jit_init { |_, k| spread[k] * rng.randomn }
rotation = CA_DOUBLE([[Math.cos(TILT), -Math.sin(TILT), 0], [Math.sin(TILT), Math.cos(TILT), 0], [0, 0, 1]])

plain = [points.to_a, rotation.to_a]
(_, expected), (turned, covariance) = Example.race("Rotation and covariance of #{POINTS} points",
                                                   "Ruby's map and sum" => -> { by_ruby(*plain) },
                                                   "jit_contract" => -> { by_contraction(points, rotation) })
Example.check "the covariances agree", (covariance - CA_DOUBLE(expected)).abs.max < 1e-10

axis = long_axis(covariance)
found = Math.atan2(axis[1], axis[0])
Example.check format("the long axis is tilted by %.3f", found), (found - TILT).abs < 0.01
along = CArray.jit_contract { |n, k| turned[n, k] * axis[k] }
Example.check format("the spread along it is %.2f", along.stddev), (along.stddev - spread[0]).abs < 0.05

density = CArray.int32(36, 72)
CArray.jit_for(POINTS) do |n|
  row, column = (18 - 4 * turned[n, 1]).floor, (36 + 4 * turned[n, 0]).floor
  density[row, column] += 1 if row.between?(0, 35) && column.between?(0, 71)
end
Example.picture density.sqrt
