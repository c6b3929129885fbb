# frozen_string_literal: true

require_relative "../language/language_helper"

# The most likely path through a hidden Markov model, for a batch of sequences.
class MarkovTest < Minitest::Test
  include LanguageHelper

  class Model
    def initialize(start, moves, emits)
      @start, @moves, @emits = start, moves, emits
    end

    def states = 0...@start.size

    def decode(seen)
      runs, length = seen.shape
      paths = CArray.int32(runs, length)
      likelihood = CArray.double(runs).jit_init do |run|
        score = states.map { |s| Math.log(@start[s] * @emits[s][seen[run, 0]]) }
        back = Array.new(length) { Array.new(@start.size, 0) }
        (1...length).each do |t|
          score = states.map do |s|
            best, back[t][s] = states.map { |from| [score[from] + Math.log(@moves[from][s]), from] }.max_by(&:first)
            best + Math.log(@emits[s][seen[run, t]])
          end
        end
        state = score.index(score.max)
        (length - 1).downto(0) { |t| paths[run, t] = state; state = back[t][state] }
        score.max
      end
      [paths, likelihood]
    end
  end

  def test_decoding
    model = Model.new([0.5, 0.3, 0.2], [[0.8, 0.1, 0.1], [0.2, 0.6, 0.2], [0.25, 0.25, 0.5]],
                      [[0.9, 0.1], [0.5, 0.5], [0.05, 0.95]])
    assert_like_ruby { model.decode(CArray.uint8(7, 15).jit_init { |run, t| (t * t * (run + 1) / 7) % 2 }) }
  end
end
