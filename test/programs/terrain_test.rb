# frozen_string_literal: true

require_relative "../language/language_helper"

# Where water flows on a grid of heights, and how large its lakes are.
class TerrainTest < Minitest::Test
  include LanguageHelper

  class Terrain
    AROUND = [-1, 0, 1].product([-1, 0, 1]).reject { |step| step == [0, 0] }.freeze

    def initialize(heights)
      @heights = heights
      @rows, @columns = heights.shape
    end

    def inside?(row, column) = row.between?(0, @rows - 1) && (0...@columns).cover?(column)

    def drop(row, column, down, right)
      return -Float::INFINITY unless inside?(row + down, column + right)

      (@heights[row, column] - @heights[row + down, column + right]) / Math.hypot(down, right)
    end

    def directions
      CArray.int8(@rows, @columns).jit_init do |row, column|
        way = AROUND.each_index.max_by { |k| drop(row, column, *AROUND[k]) }
        drop(row, column, *AROUND[way]).positive? ? way : -1
      end
    end

    def lakes(level)
      label = CArray.int32(@rows, @columns)
      count = 0
      CArray.jit_for(@rows, @columns) do |row, column|
        next unless label[row, column].zero? && @heights[row, column] < level

        label[row, column] = count += 1
        waiting = [(row * @columns) + column]
        until waiting.empty?
          y, x = waiting.pop.divmod(@columns)
          AROUND.each do |down, right|
            next unless inside?(y + down, x + right) && label[y + down, x + right].zero?
            next if @heights[y + down, x + right] >= level

            label[y + down, x + right] = count
            waiting << (((y + down) * @columns) + x + right)
          end
        end
      end
      [label, count]
    end
  end

  def test_directions
    assert_like_ruby { Terrain.new(noise(9, 13)).directions }
  end

  def test_lakes
    assert_like_ruby { Terrain.new(noise(12, 11)).lakes(-0.5) }
  end
end
