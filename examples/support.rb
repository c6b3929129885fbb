# frozen_string_literal: true

require "carray/jit"

# What the examples share: timing, checking and drawing.
module Example
  SHADES = " .:-=+*#%@"

  class << self
    # Runs each way once, so a kernel's time includes compiling it, and returns their results.
    # The first is the one that the others are compared with.
    def race(title, ways)
      puts "", title
      baseline = nil
      ways.map do |name, way|
        started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
        result = way.call
        seconds = Process.clock_gettime(Process::CLOCK_MONOTONIC) - started
        puts format("  %-28s %9.2f ms", name, seconds * 1e3) + (baseline ? format(" %8.1fx", baseline / seconds) : "")
        baseline ||= seconds
        result
      end
    end

    def check(claim, holds) = holds ? puts("  ok: #{claim}") : abort("  WRONG: #{claim}")

    def show(title, value, expected)
      puts "#{title}: #{value.inspect}"
      abort "  WRONG: expected #{expected.inspect}" unless value == expected
    end

    def show_error(title, kind)
      yield
      abort "#{title}: WRONG: expected #{kind}"
    rescue kind => e
      puts "#{title}: #{e.class}", e.message.gsub(/^/, "    ")
    end

    # A 2-D array in shades from its least cell to its greatest. A character is twice as tall as it is wide.
    def picture(array, width: 72)
      rows, columns = array.shape
      height = width * rows / columns / 2
      cells = Array.new(height) { |y| Array.new(width) { |x| array[y * rows / height, x * columns / width] } }
      low, high = cells.flatten.minmax
      cells.each { |row| puts row.map { |cell| SHADES[scale(cell, low, high, SHADES.size)] }.join.rstrip }
    end

    # 1-D arrays as curves, each drawn with the character that is its key. Missing cells leave gaps.
    def plot(curves, width: 72, height: 12)
      samples = curves.transform_values { |curve| Array.new(width) { |x| curve[x * curve.size / width] } }
      low, high = samples.values.flatten.grep(Numeric).minmax
      lines = Array.new(height) { " " * width }
      samples.each do |mark, values|
        values.each_with_index { |value, x| lines[scale(value, low, high, height)][x] = mark unless value == UNDEF }
      end
      labels = { 0 => format("%.4g", high), height - 1 => format("%.4g", low) }
      lines.reverse.each_with_index { |line, y| puts format("%8s |%s", labels[y], line).rstrip }
    end

    private

    def scale(value, low, high, steps) = high == low ? 0 : ((value - low).fdiv(high - low) * (steps - 1)).round
  end
end
