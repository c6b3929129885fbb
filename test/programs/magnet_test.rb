# frozen_string_literal: true

require_relative "../language/language_helper"

# The Ising model, by Metropolis sweeps.
class MagnetTest < Minitest::Test
  include LanguageHelper

  class Magnet
    NEIGHBOURS = [[0, 1], [1, 0], [0, -1], [-1, 0]].freeze

    attr_reader :spins, :flips, :energy

    def initialize(size, temperature)
      @size, @beta, @flips, @energy = size, 1.0 / temperature, 0, 0
      @random = CArray::Rng.new(seed: 42)
      @spins = CArray.int8(size, size).jit_init { @random.random < 0.5 ? 1 : -1 }
    end

    def field(row, column) = NEIGHBOURS.sum { |down, right| spins[(row + down) % @size, (column + right) % @size] }

    def flip(row, column, cost)
      spins[row, column] *= -1
      @flips += 1
      @energy += cost
    end

    def sweep(times)
      CArray.jit_for(times, @size, @size) do |_, row, column|
        cost = 2 * spins[row, column] * field(row, column)
        flip(row, column, cost) if cost <= 0 || @random.random < Math.exp(-@beta * cost)
      end
      self
    end
  end

  def test_sweeps
    assert_like_ruby { Magnet.new(9, 2.3).sweep(6).then { |magnet| [magnet.spins, magnet.flips, magnet.energy] } }
  end
end
