# frozen_string_literal: true

Bench.workload :dot, :jit_for, size: [500_000], small: [20_000], tolerance: 1e-11 do
  arrays { |n| [zeros(:float64, 1), doubles(n), doubles(n)] }
  jit do |out, x, y, n|
    total = 0.0
    CArray.jit_for(n) { |i| total += x[i] * y[i] }
    out[0] = total
  end
  ruby do |out, x, y, n|
    total = 0.0
    n.times { |i| total += x[i] * y[i] }
    out[0] = total
  end
end

Bench.workload :row_maximum, :jit_for, size: [2000, 1000], small: [40, 1000] do
  arrays { |rows, columns| [zeros(:float32, rows), uniform(:float32, 0.0...1.0, rows, columns)] }
  jit do |out, a, rows, columns|
    CArray.jit_for(rows) do |i|
      top = a[i, 0]
      (1...columns).each { |j| top = a[i, j] if a[i, j] > top }
      out[i] = top
    end
  end
  ruby { |out, a| a.each_with_index { |row, i| out[i] = row.max } }
end

# Each station's mean over the days that it reported; a fifth of the readings are missing.
Bench.workload :masked_mean, :jit_for, size: [3000, 365], small: [60, 365] do
  arrays do |stations, days|
    readings = doubles(stations, days)
    readings.mask = doubles(stations, days).lt(0.2)
    [zeros(:float64, stations), readings]
  end
  jit do |out, readings, stations, days|
    CArray.jit_for(stations) do |i|
      sum = 0.0
      count = 0
      days.times do |day|
        next if readings[i, day] == UNDEF

        sum += readings[i, day]
        count += 1
      end
      out[i] = sum / count
    end
  end
  ruby do |out, readings|
    readings.each_with_index do |row, i|
      present = row.grep(Float)
      out[i] = present.inject(:+) / present.size
    end
  end
end

# Softened gravity between all pairs.
Bench.workload :forces, :jit_for, size: [1500, 1500], small: [150, 150] do
  arrays { |n| [zeros(:float64, n, 3), doubles(n, 3), doubles(n)] }
  jit do |out, at, mass, n|
    CArray.jit_for(n) do |i|
      fx = fy = fz = 0.0
      n.times do |j|
        dx, dy, dz = at[j, 0] - at[i, 0], at[j, 1] - at[i, 1], at[j, 2] - at[i, 2]
        squared = dx * dx + dy * dy + dz * dz + 1e-4
        pull = mass[j] / (squared * Math.sqrt(squared))
        fx, fy, fz = fx + pull * dx, fy + pull * dy, fz + pull * dz
      end
      out[i, 0], out[i, 1], out[i, 2] = fx, fy, fz
    end
  end
  ruby do |out, at, mass|
    at.each_with_index do |(x, y, z), i|
      fx = fy = fz = 0.0
      at.each_with_index do |other, j|
        dx, dy, dz = other[0] - x, other[1] - y, other[2] - z
        squared = dx * dx + dy * dy + dz * dz + 1e-4
        pull = mass[j] / (squared * Math.sqrt(squared))
        fx, fy, fz = fx + pull * dx, fy + pull * dy, fz + pull * dz
      end
      out[i] = [fx, fy, fz]
    end
  end
end

Bench.workload :distances, :jit_for, size: [600, 600, 16], small: [60, 60, 16], tolerance: 1e-13 do
  arrays { |n, m, axes| [zeros(:float64, n, m), doubles(n, axes), doubles(m, axes)] }
  jit do |out, a, b, n, m, axes|
    CArray.jit_for(n, m) do |i, j|
      sum = 0.0
      axes.times { |k| sum += (a[i, k] - b[j, k])**2 }
      out[i, j] = Math.sqrt(sum)
    end
  end
  ruby do |out, a, b, _, _, axes|
    a.each_with_index do |p, i|
      b.each_with_index do |q, j|
        sum = 0.0
        axes.times { |k| sum += (p[k] - q[k])**2 }
        out[i][j] = Math.sqrt(sum)
      end
    end
  end
end
