# frozen_string_literal: true

module Bench
  module Ordinary
    # The assignment step of k-means: `min_by` over a range, and a sum that starts from the Integer 0.
    class Clusters
      SIZE = 100_000

      attr_reader :points, :centres

      def initialize(n)
        @points = Cells.doubles(n, 4)
        @centres = Cells.doubles(16, 4)
      end

      def blank = CArray.int32(points.dim0)

      def separation(i, k)
        sum = 0
        points.dim1.times { |axis| sum += (points[i, axis] - centres[k, axis])**2 }
        sum
      end

      def ordinary(label) = label.jit_init { |i| (0...centres.dim0).min_by { |k| separation(i, k) } }

      def spelled_out(label)
        x, c = points, centres
        count, axes = c.shape
        CArray.jit_for(label.size) do |i|
          nearest = 0
          least = 1e300
          (0...count).each do |k|
            sum = 0.0
            (0...axes).each { |axis| sum = sum + (x[i, axis] - c[k, axis])**2 }
            if sum < least
              least = sum
              nearest = k
            end
          end
          label[i] = nearest
        end
        label
      end
    end
  end
end
