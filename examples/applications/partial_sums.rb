# frozen_string_literal: true

# Several series summed in one pass, straight into the caller's variables. A float sum depends on its order: by default
# a kernel may regroup the terms, to use every lane and core, and `reassociate: false` keeps Ruby's order.
require_relative "../support"

TERMS = 1_000_000
LIMITS = { "1/k^2" => Math::PI**2 / 6, "1/(k(k+1))" => 1.0, "1 - 1/2 + 1/3 ..." => Math.log(2),
           "1 - 1/3 + 1/5 ..." => Math::PI / 4 }.freeze

def terms(k)
  sign = k.odd? ? 1.0 : -1.0
  [1.0 / (k * k), 1.0 / (k * (k + 1)), sign / k, sign / (2 * k - 1)]
end

def by_ruby
  squares = pairs = harmonic = odds = 0.0
  (1..TERMS).each do |k|
    a, b, c, d = terms(k)
    squares += a
    pairs += b
    harmonic += c
    odds += d
  end
  [squares, pairs, harmonic, odds]
end

def by_kernel(reassociate:)
  squares = pairs = harmonic = odds = 0.0
  CArray.jit_for(1..TERMS, reassociate:) do |k|
    a, b, c, d = terms(k)
    squares += a
    pairs += b
    harmonic += c
    odds += d
  end
  [squares, pairs, harmonic, odds]
end

expected, ordered, regrouped = Example.race("#{TERMS} terms of #{LIMITS.size} series",
                                            "Ruby loop" => -> { by_ruby },
                                            "jit_for, in order" => -> { by_kernel(reassociate: false) },
                                            "jit_for, regrouped" => -> { by_kernel(reassociate: true) })
Example.check "in order, the sums are Ruby's to the last bit", ordered == expected
Example.check "regrouped, they agree to 12 places", (regrouped.zip(expected).all? { |a, b| (a - b).abs < 1e-12 })
Example.check "each is near its limit", (regrouped.zip(LIMITS.values).all? { |sum, limit| (sum - limit).abs < 2e-6 })

puts "", format("  %-20s %-20s %-20s %s", "series", "in order", "regrouped", "limit")
LIMITS.zip(ordered, regrouped) do |(name, limit), *sums|
  puts format("  %-20s %-20.16f %-20.16f %.16f", name, *sums, limit)
end
