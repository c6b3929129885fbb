# frozen_string_literal: true

require_relative "../language/language_helper"

# A ray tracer for a few shapes of different classes.
class RaysTest < Minitest::Test
  include LanguageHelper

  module Vectors
    def dot(a, b) = a.zip(b).sum { |x, y| x * y }
    def minus(a, b) = [a[0] - b[0], a[1] - b[1], a[2] - b[2]]

    def unit(vector)
      length = Math.sqrt(dot(vector, vector))
      vector.map { |part| part / length }
    end
  end

  Sphere = Struct.new(:centre, :radius, :shade) do
    include Vectors

    def distance(from, way)
      offset = minus(centre, from)
      along = dot(offset, way)
      square = (radius**2) - dot(offset, offset) + along.abs2
      return if square.negative?

      along - Math.sqrt(square)
    end
  end

  Floor = Struct.new(:height, :shade) do
    def distance(from, way) = ((height - from[1]) / way[1] if way[1] < 0)
  end

  class Camera
    include Vectors

    def initialize(*shapes) = @shapes = shapes

    def render(size, eye: [0, 0.5, -3])
      CArray.uint8(size, size).jit_init do |row, column|
        way = unit([column.fdiv(size) - 0.5, 0.5 - row.fdiv(size), 1])
        nearest, shade = Float::INFINITY, 0
        @shapes.each do |shape|
          distance = shape.distance(eye, way)
          next unless distance && distance < nearest

          nearest, shade = distance, shape.shade / (1 + (0.1 * distance))
        end
        (255 * (shade**(1 / 2.2))).round.clamp(0, 255)
      end
    end
  end

  def test_a_picture
    shapes = [Sphere.new([0, 0, 1], 1, 0.9), Sphere.new([0.9, 0.8, 0.0], 0.4, 1), Floor.new(-1, 0.4)]
    assert_like_ruby { Camera.new(*shapes).render(21) }
  end
end
