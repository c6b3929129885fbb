# frozen_string_literal: true

module Bench
  # What a call costs before any work is done: loading, compiling, and finding the kernel again.
  module Calls
    MANIFEST = File.expand_path("../../Cargo.toml", __dir__)

    # A kernel that is reached through two helper methods and three instance variables.
    class Spring
      def initialize
        @stiffness = 4.0
        @rest = 0.5
        @position = Cells.doubles(10)
      end

      def stretch(x) = x - @rest

      def force(x) = -@stiffness * stretch(x)

      def forces(out) = CArray.jit_for(10) { |i| out[i] = force(@position[i]) }
    end

    module_function

    def run
      results = entry_points.transform_values { |call| [Timing.once(&call), Timing.race({ call: })[:call]] }
      Report.note("Calls on ten cells, with an empty cache.")
      Report.table(%w[Call First Repeat], results.map { |name, times| [name, *times.map { Report.time(_1) }] })
      Report.targets(call_targets(results), process_targets, growth_target, polling_target, crate_targets)
    end

    def entry_points
      a, b, c, out = Array.new(4) { Cells.doubles(10) }
      m = Cells.doubles(3, 3)
      x = 0.5
      spring = Spring.new
      square = nil
      cosine = CArray.jit_extern("double cos(double)")
      {
        "jit_for" => -> { CArray.jit_for(10) { |i| out[i] = a[i] + b[i] * c[i] } },
        "jit_each" => -> { CArray.jit_each { out = a + b * c } },
        "jit_map" => -> { CArray.jit_map { a - b * c } },
        "jit_init" => -> { out.jit_init { |i| a[i] * i } },
        "jit_stencil" => -> { CArray.jit_stencil(a, border: :wrap, into: out) { |w| w[1] - w[-1] } },
        "jit_contract" => -> { CArray.jit_contract { |i, j, k| m[i, k] * m[j, k] } },
        "jit_function" => -> { (square ||= CArray.jit_function("double (*)(double)") { |t| t * t }).call(x) },
        "jit_extern" => -> { cosine.call(x) },
        "jit_call" => -> { CArray.jit_call("double (*)(double x)") { x * x + 1.0 } },
        "fuse" => -> { out[] = CArray.fuse { a * b + c } },
        "through helpers" => -> { spring.forces(out) }
      }
    end

    def call_targets(results)
      [Report.at_most("A first call, median", Timing.median(results.values.map(&:first)), 3e-3, :time),
       Report.at_most("A repeat `jit_for` over four arrays", results["jit_for"].last, 1.5e-6, :time),
       Report.at_most("A repeat `jit_each` over four arrays", results["jit_each"].last, 1.5e-6, :time),
       Report.at_most("A repeat call through two methods and three instance variables",
                      results["through helpers"].last, 3e-6, :time)]
    end

    def process_targets
      script = 'print Bench::Timing.once { require "carray/jit" }'
      loading = Array.new(FreshProcess.repeats) { FreshProcess.figure(script) }
      first = Array.new(FreshProcess.repeats) { |k| FreshProcess.first_kernel(k) }
      [Report.at_most('`require "carray/jit"`', Timing.median(loading), 0.015, :time),
       Report.at_most("The first kernel of a process", Timing.median(first), 3e-3, :time)]
    end

    def growth_target
      short, long = [100, 1000].map do |statements|
        Array.new(Bench.quick? ? 1 : 3) { |variant| compile_time(statements, variant) }.min
      end
      measure = "Compiling 1,000 statements (#{Report.time(long)}) over 100 (#{Report.time(short)})"
      Report.at_most(measure, long / short, 15, :ratio)
    end

    def compile_time(statements, variant)
      a, out = Array.new(2) { Cells.doubles(10_000) }
      lines = Array.new(statements) { |k| "t = t * 0.5 + a[i] * #{k + variant}.25" }
      source = "{ |i|\nt = 0.0\n#{lines.join("\n")}\nout[i] = t\n}"
      first, second = Array.new(2) { Timing.once { CArray.jit_for(10_000, source:, binding:) } }
      first - second
    end

    # A `while` looks for an interrupt on every pass, and a counted loop does not.
    def polling_target
      out = Cells.zeros(:float64, 1)
      n = 1_000_000
      polled = lambda do
        CArray.jit_for(1) do |i|
          x = 0.3
          k = 0
          x, k = 3.9 * x * (1.0 - x), k + 1 while k < n
          out[i] = x
        end
      end
      counted = lambda do
        CArray.jit_for(1) do |i|
          x = 0.3
          n.times { x = 3.9 * x * (1.0 - x) }
          out[i] = x
        end
      end
      times = Timing.race({ polled:, counted: })
      Report.at_most("Polling: a `while` loop over the same counted loop", times[:polled] / times[:counted] - 1, 0.02,
                     :percent)
    end

    # The crate's example prints the time of `out = a + b * c` for each number of cells.
    def crate_targets
      cells = 1_000_000
      output = FreshProcess.output_of("cargo", "run", "--quiet", "--manifest-path", MANIFEST, "--package", "carray-jit",
                                      "--profile", ENV.fetch("CARRAY_JIT_PROFILE", "release"),
                                      "--example", "timing", "--", "10", cells.to_s)
      short, long = output.lines.map { |line| Float(line.split.last) }
      a, b, c, out = Array.new(4) { Cells.doubles(cells) }
      ruby = Timing.race({ ruby: -> { CArray.jit_each { out = a + b * c } } })[:ruby]
      [Report.at_most("A repeat call from Rust", short, 2e-7, :time),
       Report.at_least("Throughput from Rust against from Ruby", ruby / long, 0.9, :ratio)]
    end
  end
end
