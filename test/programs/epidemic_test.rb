# frozen_string_literal: true

require_relative "../language/language_helper"

# An SEIR model swept over contact rates, by Runge-Kutta steps on a state held in an Array.
class EpidemicTest < Minitest::Test
  include LanguageHelper

  class Outbreak
    Disease = Struct.new(:incubation, :infectious, keyword_init: true)

    attr_reader :disease, :population

    def initialize(population, lockdown: nil)
      @population, @lockdown = population, lockdown
      @disease = Disease.new(incubation: 5.2, infectious: 7)
    end

    def peaks(rates, days: 120, dt: 0.5)
      result = CArray.double(rates.size, 2)
      CArray.jit_for(rates.size) do |run|
        state = [population - 10, 0, 10, 0]
        peak, day = 0, nil
        (days / dt).round.times do |step|
          state = advance(state, contact(rates[run], step * dt), dt)
          peak, day = state[2], step * dt if state[2] > peak
        end
        result[run, 0], result[run, 1] = peak, day
      end
      result
    end

    private

    def contact(rate, time) = @lockdown&.cover?(time) ? rate / 3 : rate

    def slopes((s, e, i, _), rate)
      caught = rate * s * i / population
      [-caught, caught - (e / disease.incubation), (e / disease.incubation) - i.fdiv(disease.infectious),
       i.fdiv(disease.infectious)]
    end

    def moved(state, slope, by) = state.zip(slope).map { |y, k| y + (by * k) }

    def advance(state, rate, dt)
      k1 = slopes(state, rate)
      k2 = slopes(moved(state, k1, dt / 2), rate)
      k3 = slopes(moved(state, k2, dt / 2), rate)
      k4 = slopes(moved(state, k3, dt), rate)
      Array.new(4) { |c| state[c] + (dt / 6 * (k1[c] + (2 * k2[c]) + (2 * k3[c]) + k4[c])) }
    end
  end

  def test_peaks
    assert_like_ruby {
      [nil, 30..60].map { |lockdown|
        Outbreak.new(1_000_000, lockdown: lockdown).peaks([0.2, 0.35, 0.5])
      }
    }
  end
end
