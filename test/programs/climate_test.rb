# frozen_string_literal: true

require_relative "../language/language_helper"

# Daily statistics of weather stations whose records have gaps.
class ClimateTest < Minitest::Test
  include LanguageHelper

  class Records
    BASE = 10
    MONTHS = [31, 28, 31, 30].freeze

    def initialize(temperature) = @temperature = temperature

    def month_of(day) = MONTHS.each_index.find { |month| day < MONTHS.first(month + 1).sum }

    def degree_days
      totals = CArray.double(@temperature.dim0, MONTHS.size)
      CArray.jit_for(*@temperature.shape) do |station, day|
        reading = @temperature[station, day]
        totals[station, month_of(day)] += [reading - BASE, 0].max unless reading == UNDEF
      end
      totals
    end

    def longest_frost
      CArray.int32(@temperature.dim0).jit_init do |station|
        run = longest = 0
        @temperature.shape.last.times do |day|
          case @temperature[station, day]
          when UNDEF then next
          when ...0 then longest = [longest, run += 1].max
          else run = 0
          end
        end
        longest
      end
    end

    def spread
      CArray.double(@temperature.dim0).jit_init do |station|
        present = (0...@temperature.dim1).reject { |day| @temperature[station, day] == UNDEF }
        next UNDEF if present.size < 2

        mean = present.sum { |day| @temperature[station, day] } / present.size
        Math.sqrt(present.sum { |day| (@temperature[station, day] - mean)**2 } / (present.size - 1))
      end
    end
  end

  def test_statistics
    assert_like_ruby do
      readings = noise(4, 120) * 2.0
      CArray.jit_for(4, 120) { |station, day|
        readings[station, day] = UNDEF if station == 3 || (day * 7) % 11 == station
      }
      records = Records.new(readings)
      [records.degree_days, records.longest_frost, records.spread]
    end
  end
end
