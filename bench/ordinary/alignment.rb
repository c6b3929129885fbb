# frozen_string_literal: true

module Bench
  module Ordinary
    # Smith and Waterman's local alignment: constants, a helper with an early `return`, and `[...].max`.
    class Alignment
      SIZE = 1200
      MATCH = 2
      MISMATCH = -1
      GAP = 2

      def initialize(n)
        @first, @second = Array.new(2) { Cells.uniform(:uint8, 0..3, n) }
      end

      def blank = CArray.int32(@first.size + 1, @second.size + 1)

      def similarity(a, b)
        return MATCH if a == b

        MISMATCH
      end

      def ordinary(score)
        CArray.jit_for(1..@first.size, 1..@second.size) do |i, j|
          paired = score[i - 1, j - 1] + similarity(@first[i - 1], @second[j - 1])
          score[i, j] = [0, paired, score[i - 1, j] - GAP, score[i, j - 1] - GAP].max
        end
        score
      end

      def spelled_out(score)
        first, second = @first, @second
        CArray.jit_for(1..first.size, 1..second.size) do |i, j|
          best = score[i - 1, j - 1] + (first[i - 1] == second[j - 1] ? 2 : -1)
          best = 0 if best < 0
          best = score[i - 1, j] - 2 if score[i - 1, j] - 2 > best
          best = score[i, j - 1] - 2 if score[i, j - 1] - 2 > best
          score[i, j] = best
        end
        score
      end
    end
  end
end
