# frozen_string_literal: true

require_relative "../language/language_helper"

# Local sequence alignment, and a count of each k-mer.
class AlignmentTest < Minitest::Test
  include LanguageHelper

  class Aligner
    SCORES = { match: 2, mismatch: -1, gap: -2 }.freeze
    BASES = "ACGT".bytes.freeze

    def score(a, b) = a == b ? SCORES[:match] : SCORES[:mismatch]

    def align(first, second)
      a, b = first.bytes, second.bytes
      table = CArray.int32(a.size + 1, b.size + 1)
      best, row, column = 0, nil, nil
      CArray.jit_for(1..a.size, 1..b.size) do |i, j|
        table[i, j] = [0, table[i - 1, j - 1] + score(a[i - 1], b[j - 1]), table[i - 1, j] + SCORES[:gap],
                       table[i, j - 1] + SCORES[:gap]].max
        best, row, column = table[i, j], i, j if table[i, j] > best
      end
      [best, row, column]
    end

    def spectrum(text, k)
      bytes = text.bytes
      counts = CArray.int32(4**k)
      CArray.jit_for(0..bytes.size - k) do |start|
        next if (start...start + k).any? { |at| bytes[at] == "N".ord }

        counts[bytes[start, k].inject(0) { |code, base| (code << 2) | BASES.index(base) }] += 1
      end
      counts
    end
  end

  def test_alignment
    assert_like_ruby { [%w[GGTTGACTAACGT TGTTACGGACG], %w[AAA CCC]].map { |pair| Aligner.new.align(*pair) } }
  end

  def test_spectrum
    assert_like_ruby { Aligner.new.spectrum("ACGTTGCANNACGTACGGGT", 3) }
  end
end
