# frozen_string_literal: true

Bench.workload :kepler, :jit_map, size: [50_000], small: [5000] do
  arrays { |n| [zeros(:float64, n), uniform(:float64, 0.0...6.28, n), uniform(:float64, 0.0...0.8, n)] }
  jit do |_, mean, eccentricity|
    CArray.jit_map do
      angle = mean
      step = 1.0
      while step.abs > 1e-12
        step = (angle - eccentricity * Math.sin(angle) - mean) / (1.0 - eccentricity * Math.cos(angle))
        angle -= step
      end
      angle
    end
  end
  ruby do |out, mean, eccentricity, n|
    n.times do |i|
      angle = mean[i]
      step = 1.0
      while step.abs > 1e-12
        step = (angle - eccentricity[i] * Math.sin(angle) - mean[i]) / (1.0 - eccentricity[i] * Math.cos(angle))
        angle -= step
      end
      out[i] = angle
    end
  end
end

Bench.workload :collatz, :jit_for, size: [50_000], small: [1000] do
  arrays { |n| [zeros(:int32, n), uniform(:int64, 1..1_000_000, n)] }
  jit do |out, start, n|
    CArray.jit_for(n) do |i|
      value = start[i]
      steps = 0
      until value == 1
        value = value.even? ? value / 2 : 3 * value + 1
        steps += 1
      end
      out[i] = steps
    end
  end
  ruby do |out, start|
    start.each_with_index do |value, i|
      steps = 0
      until value == 1
        value = value.even? ? value / 2 : 3 * value + 1
        steps += 1
      end
      out[i] = steps
    end
  end
end

Bench.workload :binary_search, :jit_for, size: [200_000, 4096], small: [5000, 4096] do
  arrays { |n, length| [zeros(:int64, n), doubles(n), doubles(length).sort.copy] }
  jit do |out, keys, sorted, n, length|
    CArray.jit_for(n) do |i|
      low = 0
      high = length
      while low < high
        middle = (low + high) / 2
        if sorted[middle] < keys[i]
          low = middle + 1
        else
          high = middle
        end
      end
      out[i] = low
    end
  end
  ruby do |out, keys, sorted, _, length|
    keys.each_with_index { |key, i| out[i] = sorted.bsearch_index { |cell| cell >= key } || length }
  end
end

Bench.workload :julia, :jit_init, size: [500, 500], small: [50, 50] do
  arrays { |*shape| [zeros(:int32, *shape)] }
  jit do |out, rows, columns|
    c = Complex(-0.8, 0.156)
    out.jit_init do |i, j|
      z = Complex(3.0 * j / columns - 1.5, 2.0 * i / rows - 1.0)
      steps = 0
      while steps < 100 && z.abs2 <= 4.0
        z = z * z + c
        steps += 1
      end
      steps
    end
  end
  ruby do |out, rows, columns|
    c = Complex(-0.8, 0.156)
    rows.times do |i|
      out[i].fill do |j|
        z = Complex(3.0 * j / columns - 1.5, 2.0 * i / rows - 1.0)
        steps = 0
        while steps < 100 && z.abs2 <= 4.0
          z = z * z + c
          steps += 1
        end
        steps
      end
    end
  end
end

# The share of random points that fall inside a quarter circle. Plain Ruby draws from its own generator.
Bench.workload :monte_carlo, :jit_for, size: [1_000_000], small: [20_000], ruby_tolerance: 0.03 do
  arrays { [zeros(:float64, 1), CArray::Rng.new(seed: 7).state.copy] }
  jit do |out, _, n|
    rng = CArray::Rng.new(seed: 7)
    hits = 0
    CArray.jit_for(n) { |_draw| hits += 1 if rng.random**2 + rng.random**2 < 1.0 }
    out[0] = hits.fdiv(n)
  end
  ruby do |out, _, n|
    rng = Random.new(7)
    out[0] = n.times.count { rng.rand**2 + rng.rand**2 < 1.0 }.fdiv(n)
  end
end

# Binomial coefficients by Pascal's rule, with nothing remembered.
Bench.workload :recursion, :jit_function, size: [100], small: [2] do
  choose = CArray.jit_function("int64_t choose(int64_t, int64_t)") do |n, k|
    k == 0 || k == n ? 1 : choose.call(n - 1, k - 1) + choose.call(n - 1, k)
  end
  def binomial(n, k) = k == 0 || k == n ? 1 : binomial(n - 1, k - 1) + binomial(n - 1, k)

  arrays { |count| [zeros(:int64, count), zeros(:int64, count).fill(18)] }
  jit { |out, n| CArray.jit_each { out = choose.call(n, n / 2) } }
  ruby { |out, ns| ns.each_with_index { |n, i| out[i] = binomial(n, n / 2) } }
end

# A damped oscillator, where each step needs the one before.
Bench.workload :oscillator, :jit_call, size: [500_000], small: [20_000] do
  arrays { |n| [zeros(:float64, n)] }
  jit do |path, n|
    CArray.jit_call("void (*)(double path[], int64_t n)") do
      x = 1.0
      v = 0.0
      n.times do |i|
        v -= 0.001 * (x + 0.01 * v)
        x += 0.001 * v
        path[i] = x
      end
    end
  end
  ruby do |path|
    x = 1.0
    v = 0.0
    path.fill do
      v -= 0.001 * (x + 0.01 * v)
      x += 0.001 * v
    end
  end
end
