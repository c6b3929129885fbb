# frozen_string_literal: true

# The Mandelbrot set. Every cell loops for a different time, so an array expression would have to run them all for as
# long as the slowest. One method serves plain Ruby and the kernel.
require_relative "../support"

HEIGHT = 160
WIDTH = 240
LIMIT = 100

def escape_time(c)
  z = Complex(0.0, 0.0)
  LIMIT.times do |step|
    return step if z.abs2 > 4

    z = z * z + c
  end
  LIMIT
end

def point(row, column) = Complex(3.3 * column / WIDTH - 2.3, 2.2 * row / HEIGHT - 1.1)

expected, steps = Example.race(
  "#{WIDTH} by #{HEIGHT} points, up to #{LIMIT} steps each",
  "Ruby loops" => -> { Array.new(HEIGHT) { |i| Array.new(WIDTH) { |j| escape_time(point(i, j)) } } },
  "jit_init" => -> { CArray.int32(HEIGHT, WIDTH).jit_init { |i, j| escape_time(point(i, j)) } }
)
Example.check "every count is the same", steps.to_a == expected

Example.picture CArray.jit_map { Math.log(steps) }
