# frozen_string_literal: true

module Bench
  module Ordinary
    # An ensemble of stiffening pendulums by the midpoint rule: methods with several results.
    class Pendulums
      SIZE = 10_000
      STEPS = 500

      def initialize(n)
        @release = Cells.uniform(:float64, -2.0...2.0, n)
        @damping = 0.05
        @dt = 0.01
      end

      def blank = CArray.double(@release.size)

      def slope(x, v) = [v, -x - x * x * x - @damping * v]

      def step(x, v)
        dx, dv = slope(x, v)
        dx, dv = slope(x + @dt / 2 * dx, v + @dt / 2 * dv)
        [x + @dt * dx, v + @dt * dv]
      end

      def ordinary(final)
        final.jit_init do |i|
          x, v = @release[i], 0.0
          STEPS.times { x, v = step(x, v) }
          x
        end
      end

      def spelled_out(final)
        release, damping, dt, steps = @release, @damping, @dt, STEPS
        half = dt / 2
        CArray.jit_for(final.size) do |i|
          x = release[i]
          v = 0.0
          (0...steps).each do |_k|
            mid_x = x + half * v
            mid_v = v + half * (-x - x * x * x - damping * v)
            x = x + dt * mid_v
            v = v + dt * (-mid_x - mid_x * mid_x * mid_x - damping * mid_v)
          end
          final[i] = x
        end
        final
      end
    end
  end
end
