# frozen_string_literal: true

module Bench
  # Making operands, and comparing answers without the JIT's help.
  module Cells
    RNG = CArray::Rng.new(seed: 1)

    module_function

    # Filled, so that its pages exist before anything is timed.
    def zeros(type, *shape) = CArray.new(type, shape).fill(0)

    def uniform(type, range, *shape) = CArray.new(type, shape).random!(range, rng: RNG)

    def doubles(*shape) = uniform(:float64, 0.0...1.0, *shape)

    # With no tolerance the bits must match. A tolerance is a fraction of the largest expected cell.
    def same?(actual, expected, tolerance = 0.0)
      return actual.dump_binary == expected.dump_binary if tolerance.zero? && expected.is_a?(CArray)

      actual, expected = [actual, expected].map { |cells| cells.to_a.flatten }
      allowed = tolerance * expected.map(&:abs).max
      actual.size == expected.size && actual.zip(expected).all? { |a, b| (a - b).abs <= allowed }
    end

    # The arrays as C and Python take them: a masked one is its values and then its mask.
    def unmasked_copies(arrays)
      arrays.flat_map { |array| array.has_mask? ? [array.value.copy, array.mask.to_type(:uint8)] : [array.copy] }
    end
  end
end
