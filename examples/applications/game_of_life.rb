# frozen_string_literal: true

# Conway's Life on a torus. A stencil names the cells around the current one, and `border:` says what is past the edge.
require_relative "../support"

ROWS = 96
COLUMNS = 288
GENERATIONS = 30

def fate(cell, neighbours) = neighbours == 3 || (neighbours == 2 && cell == 1) ? 1 : 0

def by_stencil(board)
  CArray.jit_stencil(board, border: :wrap, type: :int8) do |w|
    fate(w[0, 0], w[-1, -1] + w[-1, 0] + w[-1, 1] + w[0, -1] + w[0, 1] + w[1, -1] + w[1, 0] + w[1, 1])
  end
end

def by_ruby(board)
  board.each_with_index.map do |row, i|
    up, down = board[i - 1], board[(i + 1) % ROWS]
    Array.new(COLUMNS) do |j|
      right = (j + 1) % COLUMNS
      fate(row[j], up[j - 1] + up[j] + up[right] + row[j - 1] + row[right] + down[j - 1] + down[j] + down[right])
    end
  end
end

soup = CArray.int8(ROWS, COLUMNS).random!(2, rng: CArray::Rng.new(seed: 3))
plain = soup.to_a
expected, board = Example.race(
  "#{GENERATIONS} generations on #{ROWS} by #{COLUMNS} cells",
  "Ruby loops" => -> { GENERATIONS.times.inject(plain) { |last, _| by_ruby(last) } },
  "jit_stencil" => -> { GENERATIONS.times.inject(soup) { |last, _| by_stencil(last) } }
)
Example.check "the boards are the same", board.to_a == expected

puts "", "One corner:"
Example.picture board[0...32, 0...72]
