# frozen_string_literal: true

module Bench
  # A few kernels from one cell to past the cache: what threads do to each size, and where a kernel starts to pay.
  module Sizes
    ALL = [1, 3, 10, 30, 100, 300, 1000, 3000, 10_000, 30_000, 100_000, 300_000, 1_000_000, 10_000_000].freeze
    LARGEST_FOR_RUBY = 10_000

    # Each takes the arrays out, a and b, and their length.
    KERNELS = {
      multiply_add: {
        jit: proc { |out, a, b| CArray.jit_each { out = a + b * a } },
        ruby: proc { |out, a, b, n| n.times { |i| out[i] = a[i] + b[i] * a[i] } },
        expression: proc { |_, a, b| a + b * a }
      },
      gaussian: {
        jit: proc { |out, a, b| CArray.jit_each { out = b * Math.exp(-a * a) } },
        ruby: proc { |out, a, b, n| n.times { |i| out[i] = b[i] * Math.exp(-a[i] * a[i]) } },
        expression: proc { |_, a, b| b * (-a * a).exp }
      },
      dot: {
        jit: proc do |_, a, b, n|
          total = 0.0
          CArray.jit_for(n) { |i| total += a[i] * b[i] }
        end,
        ruby: proc do |_, a, b, n|
          total = 0.0
          n.times { |i| total += a[i] * b[i] }
        end,
        expression: proc { |_, a, b| (a * b).sum }
      },
      recurrence: {
        jit: proc { |out, a, _, n| CArray.jit_for(1...n) { |i| out[i] = 0.9 * out[i - 1] + a[i] } },
        ruby: proc { |out, a, _, n| (1...n).each { |i| out[i] = 0.9 * out[i - 1] + a[i] } }
      }
    }.freeze

    module_function

    def run
      sizes = Bench.quick? ? ALL.first(9) : ALL
      results = KERNELS.select { |name, _| Bench.chosen?(name) }
                       .transform_values { |forms| sizes.to_h { |n| [n, measure(forms, n)] } }
      return if results.empty?

      Report.note("The time of a call, and in brackets how many times as fast that is as on one thread.")
      table(results, sizes)
      break_even(results)
      Report.targets(thread_target(results))
    end

    def measure(forms, n)
      GC.start
      out, a, b = arrays = Array.new(3) { Cells.doubles(n) }
      kernel, ruby, expression = forms.values_at(:jit, :ruby, :expression)
      contestants = { jit: -> { kernel.call(out, a, b, n) } }
      contestants[:one_thread] = Timing::Threads.new(1, contestants[:jit])
      contestants[:expression] = -> { expression.call(out, a, b) } if expression
      if n <= LARGEST_FOR_RUBY
        z, x, y = arrays.map(&:to_a)
        contestants[:ruby] = -> { ruby.call(z, x, y, n) }
      end
      Timing.race(contestants, turn: 0.02)
    end

    def table(results, sizes)
      rows = sizes.map do |n|
        cells = results.values.map { |by_size| by_size[n] }
        [Report.count(n), *cells.map { |t| "#{Report.time(t[:jit])} (#{Report.ratio(t[:one_thread] / t[:jit])})" }]
      end
      Report.table(["Cells", *results.keys], rows)
    end

    def break_even(results)
      rows = results.map { |name, by_size| [name, *%i[ruby expression].map { |rival| wins_from(by_size, rival) }] }
      Report.table(["Kernel", "Beats a Ruby loop from", "Beats the array expression from"], rows)
    end

    # The smallest size from which the kernel wins at every size that was timed.
    def wins_from(by_size, rival)
      timed = by_size.select { |_, times| times[rival] }.to_a
      return if timed.empty?

      size, = timed.reverse.take_while { |_, times| times[:jit] < times[rival] }.last
      size ? "#{Report.count(size)} #{size == 1 ? "cell" : "cells"}" : "no size"
    end

    def thread_target(results)
      losses = results.flat_map do |name, by_size|
        by_size.filter_map { |n, times| [times[:jit] / times[:one_thread] - 1, name, n] if n >= 10 }
      end
      loss, name, n = losses.max
      Report.at_most("The most that threads cost (#{name}, #{Report.count(n)} cells)", loss, 0.1, :percent)
    end
  end
end
