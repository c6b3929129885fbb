# frozen_string_literal: true

# Finding edges with Sobel's operator. The image is uint8, and a kernel's arithmetic on it is Ruby's: it does not wrap
# at 255, so nothing has to be converted first.
require_relative "../support"

HEIGHT = 432
WIDTH = 864

def brightness(y, x)
  return 230 if Math.hypot(x - 220, y - 216) < 150
  return 150 if (x - 620).abs / 1.2 + (y - 216).abs < 170

  20 + x / 16
end

def strength(across, down) = Math.sqrt(across**2 + down**2).clamp(0, 255).floor

def by_stencil(image)
  CArray.jit_stencil(image, border: :clamp, type: :uint8) do |w|
    strength(w[-1, 1] + 2 * w[0, 1] + w[1, 1] - w[-1, -1] - 2 * w[0, -1] - w[1, -1],
             w[1, -1] + 2 * w[1, 0] + w[1, 1] - w[-1, -1] - 2 * w[-1, 0] - w[-1, 1])
  end
end

def by_ruby(image)
  padded = [image.first, *image, image.last].map { |row| [row.first, *row, row.last] }
  padded.each_cons(3).map do |a, b, c|
    Array.new(WIDTH) do |j|
      strength(a[j + 2] + 2 * b[j + 2] + c[j + 2] - a[j] - 2 * b[j] - c[j],
               c[j] + 2 * c[j + 1] + c[j + 2] - a[j] - 2 * a[j + 1] - a[j + 2])
    end
  end
end

image = CArray.uint8(HEIGHT, WIDTH).jit_init { |y, x| brightness(y, x) }
plain = image.to_a
expected, edges = Example.race("Edges of a #{WIDTH} by #{HEIGHT} image",
                               "Ruby loops" => -> { by_ruby(plain) }, "jit_stencil" => -> { by_stencil(image) })
Example.check "every pixel is the same", edges.to_a == expected

# Edges are thin, so each character shows the strongest one in its patch.
Example.picture edges.reshape(HEIGHT / 12, 12, WIDTH / 12, 12).max(axis: [1, 3])
