# frozen_string_literal: true

# The steady temperature of a plate with one hot edge, by Jacobi's method: every inner cell becomes the mean of its four
# neighbours, again and again. `border: :skip` leaves the edges as they are.
require_relative "../support"

SIZE = 41
SWEEPS = 2500

def relax(plate)
  other = plate.copy
  SWEEPS.times do
    yield plate, other
    plate, other = other, plate
  end
  plate
end

def by_slices(from, to)
  inner = 1..-2
  to[inner, inner] = (from[0..-3, inner] + from[2..-1, inner] + from[inner, 0..-3] + from[inner, 2..-1]) / 4
end

def by_stencil(from, to)
  CArray.jit_stencil(from, border: :skip, into: to) { |w| (w[-1, 0] + w[1, 0] + w[0, -1] + w[0, 1]) / 4 }
end

start = CArray.double(SIZE, SIZE)
start[0, nil] = 100.0
expected, plate = Example.race("#{SWEEPS} sweeps of a #{SIZE} by #{SIZE} plate",
                               "array slices" => -> { relax(start.copy) { |from, to| by_slices(from, to) } },
                               "jit_stencil" => -> { relax(start.copy) { |from, to| by_stencil(from, to) } })
Example.check "the plates are the same to the last bit", plate == expected

# Four such plates, each turned a quarter, add up to one that is at 100 everywhere.
centre = plate[SIZE / 2, SIZE / 2]
Example.check format("the centre, %.2f, is a quarter of the hot edge", centre), (centre - 25).abs < 0.1

Example.picture plate, width: SIZE
