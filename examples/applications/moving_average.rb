# frozen_string_literal: true

# Smoothing a price, and finding its worst fall from a peak. Each cell needs the one before it, so there is no array
# expression for this. The block is the same one that `each` is given, and it assigns the caller's variables.
require_relative "../support"

DAYS = 500_000
ALPHA = 0.0001

def by_ruby(price, smooth)
  average = peak = price[0]
  drawdown = 0.0
  DAYS.times do |day|
    smooth[day] = average += ALPHA * (price[day] - average)
    peak = [peak, price[day]].max
    drawdown = [drawdown, 1 - price[day] / peak].max
  end
  drawdown
end

def by_kernel(price, smooth)
  average = peak = price[0]
  drawdown = 0.0
  CArray.jit_for(DAYS) do |day|
    smooth[day] = average += ALPHA * (price[day] - average)
    peak = [peak, price[day]].max
    drawdown = [drawdown, 1 - price[day] / peak].max
  end
  drawdown
end

rng = CArray::Rng.new(seed: 11)
price = CArray.double(DAYS).fill(100.0)
CArray.jit_for(1...DAYS) { |day| price[day] = price[day - 1] * Math.exp(0.0005 * rng.randomn) }

smooth = CArray.double(DAYS)
plain_price, plain_smooth = price.to_a, smooth.to_a
expected, drawdown = Example.race("Smoothing and drawdown over #{DAYS} prices",
                                  "Ruby loop" => -> { by_ruby(plain_price, plain_smooth) },
                                  "jit_for" => -> { by_kernel(price, smooth) })
Example.check "the averages are the same to the last bit", smooth.to_a == plain_smooth
Example.check format("the worst drawdown is %.1f%% both ways", drawdown * 100), drawdown == expected

puts "", "The price (.) and its average (*):"
Example.plot({ "." => price, "*" => smooth })
