# frozen_string_literal: true

Bench.workload :seven_point, :jit_stencil, size: [100, 100, 100], small: [28, 28, 28] do
  arrays { |*shape| [zeros(:float64, *shape), doubles(*shape)] }
  jit do |out, u|
    CArray.jit_stencil(u, border: :skip, into: out) do |w|
      w[-1, 0, 0] + w[1, 0, 0] + w[0, -1, 0] + w[0, 1, 0] + w[0, 0, -1] + w[0, 0, 1] - 6.0 * w[0, 0, 0]
    end
  end
  ruby do |out, u, planes, rows, columns|
    (1...planes - 1).each do |i|
      (1...rows - 1).each do |j|
        below, above, north, south, row = u[i - 1][j], u[i + 1][j], u[i][j - 1], u[i][j + 1], u[i][j]
        (1...columns - 1).each do |k|
          out[i][j][k] = below[k] + above[k] + north[k] + south[k] + row[k - 1] + row[k + 1] - 6.0 * row[k]
        end
      end
    end
  end
end

Bench.workload :sobel, :jit_stencil, size: [1080, 1920], small: [108, 192] do
  arrays { |*shape| [zeros(:uint8, *shape), uniform(:uint8, 0..255, *shape)] }
  jit do |out, image|
    CArray.jit_stencil(image, border: :skip, into: out) do |w|
      across = w[-1, 1] + 2 * w[0, 1] + w[1, 1] - w[-1, -1] - 2 * w[0, -1] - w[1, -1]
      down = w[1, -1] + 2 * w[1, 0] + w[1, 1] - w[-1, -1] - 2 * w[-1, 0] - w[-1, 1]
      [across.abs + down.abs, 255].min
    end
  end
  ruby do |out, image, _, columns|
    image.each_cons(3).with_index(1) do |(a, b, c), i|
      (1...columns - 1).each do |j|
        across = a[j + 1] + 2 * b[j + 1] + c[j + 1] - a[j - 1] - 2 * b[j - 1] - c[j - 1]
        down = c[j - 1] + 2 * c[j] + c[j + 1] - a[j - 1] - 2 * a[j] - a[j + 1]
        out[i][j] = [across.abs + down.abs, 255].min
      end
    end
  end
end

Bench.workload :median, :jit_for, size: [500, 500], small: [100, 100] do
  arrays { |*shape| [zeros(:float64, *shape), doubles(*shape)] }
  jit do |out, image, rows, columns|
    CArray.jit_for(1...rows - 1, 1...columns - 1) do |i, j|
      near = CArray.double(9)
      3.times { |p| 3.times { |q| near[3 * p + q] = image[i + p - 1, j + q - 1] } }
      sort(near)
      out[i, j] = near[4]
    end
  end
  ruby do |out, image, _, columns|
    image.each_cons(3).with_index(1) do |(a, b, c), i|
      (1...columns - 1).each { |j| out[i][j] = (a[j - 1, 3] + b[j - 1, 3] + c[j - 1, 3]).sort![4] }
    end
  end
end

Bench.workload :convolution, :jit_for, size: [200_000, 31], small: [2000, 31], tolerance: 1e-13 do
  arrays { |n, width| [zeros(:float64, n), doubles(n + width - 1), doubles(width)] }
  jit do |out, signal, taps, n, width|
    CArray.jit_for(n) do |i|
      sum = 0.0
      width.times { |k| sum += taps[k] * signal[i + k] }
      out[i] = sum
    end
  end
  ruby do |out, signal, taps, n, width|
    n.times do |i|
      sum = 0.0
      width.times { |k| sum += taps[k] * signal[i + k] }
      out[i] = sum
    end
  end
end

# The time loop is inside the kernel; each pass takes two explicit steps, there and back.
Bench.workload :heat, :jit_for, size: [20_000, 100], small: [2000, 10] do
  arrays { |n| [doubles(n), zeros(:float64, n)] }
  jit do |u, v, n, passes|
    CArray.jit_for(passes) do |_pass|
      (1...n - 1).each { |i| v[i] = u[i] + 0.2 * (u[i - 1] - 2.0 * u[i] + u[i + 1]) }
      (1...n - 1).each { |i| u[i] = v[i] + 0.2 * (v[i - 1] - 2.0 * v[i] + v[i + 1]) }
    end
  end
  ruby do |u, v, n, passes|
    passes.times do
      (1...n - 1).each { |i| v[i] = u[i] + 0.2 * (u[i - 1] - 2.0 * u[i] + u[i + 1]) }
      (1...n - 1).each { |i| u[i] = v[i] + 0.2 * (v[i - 1] - 2.0 * v[i] + v[i + 1]) }
    end
  end
end
