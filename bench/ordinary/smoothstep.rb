# frozen_string_literal: true

module Bench
  module Ordinary
    # A `jit_function` called from a kernel, against its body written in place.
    class Smoothstep
      SIZE = 1_000_000
      CURVE = CArray.jit_function("double (*)(double)") do |x|
        t = x < 0.0 ? 0.0 : (x > 1.0 ? 1.0 : x)
        t * t * (3.0 - 2.0 * t)
      end

      def initialize(n)
        @x = Cells.uniform(:float64, -0.5...1.5, n)
      end

      def blank = CArray.double(@x.size)

      def ordinary(out)
        CArray.jit_each { out = CURVE.call(@x) }
        out
      end

      def spelled_out(out)
        x = @x
        CArray.jit_each do
          t = x < 0.0 ? 0.0 : (x > 1.0 ? 1.0 : x)
          out = t * t * (3.0 - 2.0 * t)
        end
        out
      end
    end
  end
end
