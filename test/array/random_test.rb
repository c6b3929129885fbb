# frozen_string_literal: true

require "test_helper"

class ArrayRandomTest < Minitest::Test
  def test_the_stream_of_a_seed
    rng = CArray::Rng.new(seed: 2024)
    assert_same_bits [9_674_054_429_496_410_833, 0.2949055894668732, -0.6584474390064213],
                     [rng.bits, rng.random, rng.randomn]
    assert_equal 9_674_054_429_496_410_833, rng.reset.bits
    assert_equal 9_674_054_429_496_410_833, CArray::Rng.new(seed: 2024 - (2**64)).bits
    refute_equal CArray::Rng.new.bits, CArray::Rng.new.bits
  end

  def test_a_fill_continues_the_stream
    rng = CArray::Rng.new(seed: 1)
    twin = rng.dup
    assert_same_bits Array.new(5000) { twin.random }, CArray.double(5000).reverse.random!(rng:)
    assert_same_bits Array.new(3) { twin.randomn }, CArray.double(3).randomn!(rng:)
    assert_equal twin.state, rng.state
  end

  def test_integer_bounds
    rng = CArray::Rng.new(seed: 3)
    assert_equal [-2, -1, 0, 1], CArray.int8(200).random!(-2..1, rng:).to_a.uniq.sort
    assert_equal [rng.dup.bits], CArray.uint64(1).random!(2**64, rng:).to_a
    assert_raises(RangeError) { CArray.int8(1).random!(1000, rng:) }
    [[], [0], [3, 3], [1.5], [1, 2, 3]].each do |bounds|
      assert_raises(ArgumentError) { CArray.int8(1).random!(*bounds) }
    end
  end

  def test_rubys_generators
    twin = Random.new(8)
    drawn = CArray.int64(4).random!(10, 10 + (2**40), rng: Random.new(8))
    assert_equal Array.new(4) { 10 + twin.rand(2**40) }, drawn.to_a
    srand(4)
    expected = Array.new(2) { rand }
    srand(4)
    assert_same_bits expected, CArray.double(2).random!
    assert_raises(TypeError) { CArray.double(1).random!(rng: 4) }
  end
end
