# frozen_string_literal: true

# The sieve of Eratosthenes. The data decide which inner loops run, and how far each one steps.
require_relative "../support"

LIMIT = 3_000_000

def cross_out_multiples(prime, k)
  (k * k).step(LIMIT, k) { |multiple| prime[multiple] = false } if prime[k]
end

def by_ruby
  prime = Array.new(LIMIT + 1, true)
  (2..Integer.sqrt(LIMIT)).each { |k| cross_out_multiples(prime, k) }
  [prime, (2..LIMIT).count { |k| prime[k] }]
end

def by_kernel
  prime = CArray.boolean(LIMIT + 1).fill(1)
  CArray.jit_for(2..Integer.sqrt(LIMIT)) { |k| cross_out_multiples(prime, k) }
  count = 0
  CArray.jit_for(2..LIMIT) { |k| count += 1 if prime[k] }
  [prime, count]
end

(expected,), (prime, count) = Example.race("Primes up to #{LIMIT}", "Ruby loops" => -> { by_ruby },
                                                                    "jit_for" => -> { by_kernel })
Example.check "the sieves are the same", prime.to_a == expected
Example.check "there are #{count}", count == 216_816

last = 2
widest = after = 0
CArray.jit_for(3..LIMIT) do |k|
  next unless prime[k]

  widest, after = k - last, last if k - last > widest
  last = k
end
Example.check "the widest gap is #{widest}, after #{after}", [widest, after] == [148, 2_010_733]
