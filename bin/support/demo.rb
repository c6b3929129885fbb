# frozen_string_literal: true

require "carray/jit"

def seconds
  started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  yield
  Process.clock_gettime(Process::CLOCK_MONOTONIC) - started
end

def escape_time(re, im)
  x = y = 0.0
  steps = 0
  while steps < 200 && x * x + y * y <= 4.0
    x, y = x * x - y * y + re, 2.0 * x * y + im
    steps += 1
  end
  steps
end

n = 400
plain = Array.new(n) { Array.new(n) }
compiled = CArray.int32(n, n)

ruby = seconds { n.times { |i| n.times { |j| plain[i][j] = escape_time(3.0 * j / n - 2.2, 2.4 * i / n - 1.2) } } }
first, again = Array.new(2) do
  seconds { CArray.jit_for(n, n) { |i, j| compiled[i, j] = escape_time(3.0 * j / n - 2.2, 2.4 * i / n - 1.2) } }
end
abort "the kernel and plain Ruby disagree" unless compiled.to_a == plain

10.step(n - 1, 20) { |i| puts 0.step(n - 1, 6).map { |j| " .:-=+*%@"[compiled[i, j].bit_length] }.join.rstrip }
puts "The Mandelbrot set, #{n} by #{n}; every cell is the same both ways."
printf "plain Ruby   %8.2f ms\n", ruby * 1e3
printf "first call   %8.2f ms, compiling included\n", first * 1e3
printf "second call  %8.2f ms, %d times as fast as plain Ruby\n", again * 1e3, ruby / again
