# frozen_string_literal: true

require "test_helper"

# Runs one block both as a kernel and as the Ruby loop that it stands for.
module ScheduleHelper
  # Nothing, one cell, either side of each vector width, and enough for threads.
  LENGTHS = [0, 1, 3, 7, 8, 9, 15, 16, 17, 31, 33, 65, 127, 129, 1000, 70_001].freeze
  THREADS = [1, 2, 3].freeze

  # Seeded cells in a range, truncated for an integer type.
  def noise(type, *shape, range: -4.0..4.0, seed: 1)
    random = Random.new(seed)
    CArray.new(type, shape).tap { |array| array.elements.times { |at| array[at] = random.rand(range) } }
  end

  # `kernel` makes the block from the arrays. Every array and any error must come out as in Ruby, at each thread
  # count. Answers what the optimiser did.
  def assert_like_ruby(extents, *arrays, &kernel)
    expected = outcome(arrays) { |copies| ruby_loop(extents, &kernel.call(*copies)) }
    compiled = nil
    THREADS.each do |threads|
      actual = outcome(arrays) do |copies|
        with_threads(threads) { compiled = CArray.jit_for(*extents, reassociate: false, &kernel.call(*copies)) }
      end
      assert expected == actual, "differs from Ruby over #{extents} on #{threads} threads"
    end
    compiled&.explain
  end

  # The same at every length, with arrays from `make`. At the last length the schedule must match each pattern.
  def assert_at_every_length(make, *patterns, &kernel)
    explanations = LENGTHS.map { |n| assert_like_ruby([n], *make.call(n), &kernel) }
    patterns.each { |pattern| assert_match pattern, explanations.last }
  end

  private

  def ruby_loop(extents, indices = [], &block)
    return block.call(*indices) if extents.empty?

    first, *rest = extents
    (first.is_a?(Integer) ? first.times : first).each { |index| ruby_loop(rest, [*indices, index], &block) }
  end

  def outcome(arrays)
    copies = arrays.map(&:copy)
    error = begin
      yield copies
      nil
    rescue ZeroDivisionError, IndexError, FloatDomainError, RuntimeError => e
      e.class
    end
    [error, *copies.map(&:dump_binary)]
  end
end
