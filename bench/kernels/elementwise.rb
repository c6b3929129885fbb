# frozen_string_literal: true

Bench.workload :saxpy, :jit_each, size: [1_000_000], small: [20_000], ruby_tolerance: 1e-6 do
  arrays { |n| Array.new(2) { uniform(:float32, 0.0...1.0, n) } }
  jit { |y, x| CArray.jit_each { y += 2.5 * x } }
  ruby { |y, x, n| n.times { |i| y[i] += 2.5 * x[i] } }
end

# The series of exp(x) to the eighth power, into a new array.
Bench.workload :polynomial, :jit_map, size: [500_000], small: [20_000] do
  arrays { |n| [zeros(:float64, n), doubles(n)] }
  jit do |_, x|
    CArray.jit_map do
      tail = 1.0 / 120 + x * (1.0 / 720 + x * (1.0 / 5040 + x * (1.0 / 40_320)))
      1.0 + x * (1.0 + x * (0.5 + x * (1.0 / 6 + x * (1.0 / 24 + x * tail))))
    end
  end
  ruby do |out, xs|
    xs.each_with_index do |x, i|
      tail = 1.0 / 120 + x * (1.0 / 720 + x * (1.0 / 5040 + x * (1.0 / 40_320)))
      out[i] = 1.0 + x * (1.0 + x * (0.5 + x * (1.0 / 6 + x * (1.0 / 24 + x * tail))))
    end
  end
end

# Two tracks of 16-bit sound, with fixed-point gains and clipping.
Bench.workload :mix, :jit_each, size: [2_000_000], small: [20_000] do
  arrays { |n| [zeros(:int16, n), *Array.new(2) { uniform(:int16, -32_768..32_767, n) }] }
  jit { |out, a, b| CArray.jit_each { out = ((a * 200 + b * 120) >> 8).clamp(-32_768, 32_767) } }
  ruby { |out, a, b, n| n.times { |i| out[i] = ((a[i] * 200 + b[i] * 120) >> 8).clamp(-32_768, 32_767) } }
end

Bench.workload :kinetic_energy, :fuse, size: [500_000], small: [20_000] do
  arrays { |n| [zeros(:float64, n), *Array.new(4) { doubles(n) }] }
  jit do |out, m, u, v, w|
    out[] = CArray.fuse { m * (u * u + v * v + w * w) * 0.5 }
    out
  end
  ruby { |out, m, u, v, w, n| n.times { |i| out[i] = m[i] * (u[i] * u[i] + v[i] * v[i] + w[i] * w[i]) * 0.5 } }
end

# The normal distribution function, through libm's erfc.
Bench.workload :normal_cdf, :jit_extern, size: [200_000], small: [20_000] do
  erfc = CArray.jit_extern("double erfc(double)")
  arrays { |n| [zeros(:float64, n), uniform(:float64, -3.0...3.0, n)] }
  jit { |out, x| CArray.jit_each { out = 0.5 * erfc.call(x * -0.7071067811865476) } }
  ruby { |out, x, n| n.times { |i| out[i] = 0.5 * Math.erfc(x[i] * -0.7071067811865476) } }
end

Bench.workload :interpolation, :jit_for, size: [1_000_000], small: [20_000] do
  arrays { |n| [zeros(:float64, n), doubles(n), doubles(1025)] }
  jit do |out, x, table, n|
    CArray.jit_for(n) do |i|
      at = x[i] * 1024.0
      k = at.floor
      out[i] = table[k] + (at - k) * (table[k + 1] - table[k])
    end
  end
  ruby do |out, x, table, n|
    n.times do |i|
      at = x[i] * 1024.0
      k = at.floor
      out[i] = table[k] + (at - k) * (table[k + 1] - table[k])
    end
  end
end
