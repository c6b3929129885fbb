# frozen_string_literal: true

module Bench
  module Ordinary
    # A Gray-Scott step for one chemical: a Hash of parameters, an array as an argument, and `clamp` between Integers.
    class Reaction
      SIZE = 700

      def initialize(n)
        @u, @v = Array.new(2) { Cells.doubles(n, n) }
        @rates = { diffusion: 0.16, feed: 0.035 }
      end

      def blank = CArray.double(*@u.shape)

      def laplacian(a, i, j) = a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1] - 4 * a[i, j]

      def ordinary(fresh)
        CArray.jit_for(1...@u.dim0 - 1, 1...@u.dim1 - 1) do |i, j|
          u = @u[i, j]
          change = @rates[:diffusion] * laplacian(@u, i, j) - u * @v[i, j]**2 + @rates[:feed] * (1 - u)
          fresh[i, j] = (u + change).clamp(0, 1)
        end
        fresh
      end

      def spelled_out(fresh)
        u, v = @u, @v
        diffusion, feed = @rates.values
        CArray.jit_for(1...u.dim0 - 1, 1...u.dim1 - 1) do |i, j|
          around = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - 4.0 * u[i, j]
          level = u[i, j] + (diffusion * around - u[i, j] * (v[i, j] * v[i, j]) + feed * (1.0 - u[i, j]))
          fresh[i, j] = level < 0.0 ? 0.0 : (level > 1.0 ? 1.0 : level)
        end
        fresh
      end
    end
  end
end
