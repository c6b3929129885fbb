# frozen_string_literal: true

require "test_helper"

# Any method, given anything, answers or raises an ordinary error.
class ArrayMisuseTest < Minitest::Test
  ERRORS = [ArgumentError, IndexError, RangeError, TypeError, ZeroDivisionError, RuntimeError].freeze
  CALLS = Integer(ENV.fetch("ARRAY_MISUSE_CALLS", 6000))

  def test_random_calls
    random = Random.new(Integer(ENV.fetch("ARRAY_MISUSE_SEED", 1)))
    names = (CArray.public_instance_methods(false) - %i[jit_init freeze]).sort + (%i[[] []= reshape refer] * 12)
    arrays = starting_arrays
    answered = CALLS.times.count do
      arrays = starting_arrays if random.rand(200).zero?
      answers?(arrays, names.sample(random:), random)
    end
    assert_operator answered, :>, CALLS / 4
  end

  private

  def starting_arrays
    [CA_INT8([[1, 2, 3], [4, UNDEF, 0]]), CA_DOUBLE([0.5, Float::NAN]), CA_BOOLEAN([1, 0]), CArray.int8(0),
     CArray.double(2, 0, 3), CA_DCOMPLEX([[1i]]), CA_INT8(1), CA_DOUBLE(UNDEF), CA_INT8([1, 0]).lazy + 1]
  end

  def argument(arrays, random)
    [[0, 1, 2, 3, -1, -2, nil], [2**62, -(2**63), 2**70, 1.5, 1i, true, UNDEF, "ab", :_, Object.new],
     [0..1, 1...1, -1..0, (0..), (2..0).step(-2), 0..(2**63), [0, 0], [2], [1, 2, -1], [[1], [2]], []],
     %i[int8 double boolean dcomplex], arrays, arrays].sample(random:).sample(random:)
  end

  def answers?(arrays, name, random)
    array = arrays.sample(random:)
    arity = array.method(name).arity
    arguments = Array.new(arity.negative? ? random.rand(4) : arity) { argument(arrays, random) }
    keys = array.method(name).parameters.filter_map { |kind, key| key if kind == :key && random.rand(2).zero? }
    result = array.public_send(name, *arguments, **keys.to_h { |key| [key, argument(arrays, random)] })
    arrays << result if result.is_a?(CArray) && result.shape.all? { |length| length < 50 } && result.copy
    true
  rescue *ERRORS => e
    refute_kind_of CArray::JIT::Error, e, "#{name}: #{e.message}"
    false
  end
end
