# frozen_string_literal: true

require_relative "../language/language_helper"

# A cascade of second-order filters on several channels, its response, and a filter that removes spikes.
class SignalsTest < Minitest::Test
  include LanguageHelper

  class Cascade
    def initialize(sections) = @sections = sections

    def filter(input)
      output = CArray.double(*input.shape)
      CArray.jit_for(input.dim0) do |channel|
        delays = Array.new(@sections.size) { [0, 0] }
        input.dim1.times do |t|
          output[channel, t] = @sections.each_with_index.inject(input[channel, t]) do |x, ((b0, b1, b2, a1, a2), k)|
            y = (b0 * x) + delays[k][0]
            delays[k][0], delays[k][1] = (b1 * x) - (a1 * y) + delays[k][1], (b2 * x) - (a2 * y)
            y
          end
        end
      end
      output
    end

    def decibels(count)
      CArray.double(count).jit_init do |k|
        z = Complex.polar(1.0, -Math::PI * (k + 0.5) / count)
        gain = @sections.map { |b0, b1, b2, a1, a2|
          ((((z * b2) + b1) * z) + b0) / ((((z * a2) + a1) * z) + 1)
        }.reduce(:*)
        20 * Math.log10(gain.abs)
      end
    end
  end

  def median(values) = values.sort[values.size / 2]

  def despiked(x, reach)
    CArray.double(x.size).jit_init do |i|
      window = ([i - reach, 0].max..[i + reach, x.size - 1].min).map { |k| x[k] }
      middle = median(window)
      (x[i] - middle).abs > 3 * median(window.map { |v| (v - middle).abs }) ? middle : x[i]
    end
  end

  SECTIONS = [[0.2, 0.4, 0.2, -0.4, 0.2], [1, -2, 1, -1.8, 0.81]].freeze

  def test_filtering
    assert_like_ruby { Cascade.new(SECTIONS).filter(noise(5, 40)) }
  end

  def test_response
    assert_like_ruby { Cascade.new(SECTIONS).decibels(16) }
  end

  def test_spikes
    assert_like_ruby { despiked(noise(60), 4) }
  end
end
