# frozen_string_literal: true

# Cleaning a temperature record: throw out impossible readings, bridge short gaps, and average what is left.
# A missing cell is UNDEF, which a kernel tests and stores as Ruby does.
require_relative "../support"

class Record
  PLAUSIBLE = 60.0
  LONGEST_BRIDGE = 3

  attr_reader :readings

  # `readings` may be an Array or a CArray.
  def initialize(readings)
    @readings = readings
  end

  def screen(i)
    @readings[i] = UNDEF if @readings[i] != UNDEF && @readings[i].abs > PLAUSIBLE
  end

  # Draws a line across the gap that ends just before i, if there is a short one.
  def bridge(i)
    return if @readings[i] == UNDEF

    from = i - 1
    from -= 1 while from > 0 && i - from <= LONGEST_BRIDGE && @readings[from] == UNDEF
    return if @readings[from] == UNDEF

    slope = (@readings[i] - @readings[from]) / (i - from)
    (from + 1...i).each { |k| @readings[k] = @readings[from] + slope * (k - from) }
  end

  def clean_in_ruby
    @readings.size.times { |i| screen(i) }
    (1...@readings.size).each { |i| bridge(i) }
  end

  def clean
    CArray.jit_for(@readings.size) { |i| screen(i) }
    CArray.jit_for(1...@readings.size) { |i| bridge(i) }
  end
end

HOURS = 300_000

rng = CArray::Rng.new(seed: 5)
raw = CArray.double(HOURS).jit_init do |hour|
  luck = rng.random
  next UNDEF if luck < 0.15 || hour % 500 >= 40 && hour % 500 < 48

  luck > 0.98 ? 999.9 : 12 + 8 * Math.sin(hour * Math::PI / 12)
end

plain, record = Record.new(raw.to_a), Record.new(raw.copy)
Example.race("Cleaning #{HOURS} hourly readings", "Ruby loops" => -> { plain.clean_in_ruby },
                                                  "jit_for" => -> { record.clean })
cleaned = record.readings
Example.check "the values and the gaps are the same", cleaned.to_a == plain.readings
Example.check format("the mean goes from %.2f to %.2f", raw.mean, cleaned.mean), (cleaned.mean - 12).abs < 0.1

puts "", "#{raw.count_masked} were missing and #{cleaned.count_masked} still are."
puts "Three days, as read (*) and bridged (o):"
Example.plot({ "o" => cleaned[0...72], "*" => CArray.jit_map { raw.abs > 60 ? UNDEF : raw }[0...72] })
