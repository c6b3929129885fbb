# frozen_string_literal: true

require_relative "../language/language_helper"

# Kepler's equation by Newton's method, and positions on the orbit.
class OrbitsTest < Minitest::Test
  include LanguageHelper

  module Kepler
    class NoConvergence < StandardError; end

    TOLERANCE = 10**-12
    TURN = 2 * Math::PI

    module_function

    def solve(guess, limit: 30)
      limit.times do
        value, slope = yield guess
        return guess if value.abs < TOLERANCE

        guess -= value / slope
      end
      raise NoConvergence, "stopped at #{guess}"
    end

    def anomaly(mean, e)
      solve(e > 0.8 ? Math::PI : mean) { |angle| [angle - (e * Math.sin(angle)) - mean, 1 - (e * Math.cos(angle))] }
    end

    def track(times, e, period)
      CArray.cmplx128(times.size).jit_init do |k|
        angle = anomaly(TURN * times[k] / period % TURN, e)
        Complex(Math.cos(angle) - e, Math.sqrt(1 - (e**2)) * Math.sin(angle)) * Complex.polar(1, 0.3)
      end
    end
  end

  def test_tracks
    assert_like_ruby { [0, 0.2, 0.93].map { |e| Kepler.track(Array.new(25) { |k| k * 17 }, e, 365.25) } }
  end

  def test_a_search_that_fails_says_where
    rootless = ->(x) { [(x * x) + 1, 2 * x] }
    assert_like_ruby { failure_of { CArray.double(1).jit_init { Kepler.solve(0.5, limit: 9, &rootless) } } }
  end
end
