# frozen_string_literal: true

class CArray
  # The generator xoshiro256++, whose stream Ruby calls, `random!` and kernels all continue.
  class Rng
    WORD = (2**64) - 1
    private_constant :WORD

    # `state` is the four words as an int64 array, which is advanced in place.
    attr_reader :seed, :state

    def initialize(seed: nil)
      @state = CArray.int64(4)
      reset(seed || Random.new_seed)
    end

    # Goes back to the start of the stream, or of another seed's.
    def reset(seed = nil)
      @seed = Integer(seed) unless seed.nil?
      seed_words(@state, @seed & WORD)
      self
    end

    def bits = draw_bits(@state)
    def random = draw_uniform(@state)
    def randomn = draw_normal(@state)

    private

    def initialize_copy(original)
      super
      @state = original.state.copy
    end
  end

  # Fills the array with uniform draws below `high`, between `low` and `high`, or in a Range.
  def random!(*bounds, rng: nil)
    raise ArgumentError, "wrong number of arguments (given #{bounds.size}, expected 0..2)" if bounds.size > 2

    range = bounds.first if bounds in [Range]
    low, high = range ? [range.begin, range.end] : [0, 0, *bounds].last(2)
    return fill_uniform(rng_source(rng), nil, nil, false) if bounds.empty?

    fill_uniform(rng_source(rng), low, high, range ? !range.exclude_end? : false)
  end

  # Fills a float array with standard normal draws.
  def randomn!(rng: nil) = fill_normal(rng_source(rng))

  private

  def rng_source(rng)
    case rng
    when Rng then rng.state
    when Random then rng
    when nil then Random
    else raise TypeError, "rng: takes a CArray::Rng or a Random, not #{rng.class}"
    end
  end
end
