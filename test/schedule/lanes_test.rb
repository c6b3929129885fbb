# frozen_string_literal: true

require_relative "schedule_helper"

class LanesTest < Minitest::Test
  include ScheduleHelper

  FAST = [/vectorised/, /threaded/].freeze

  def pair(type, **options) = ->(n) { [CArray.new(type, [n]), noise(type, n, **options)] }

  def test_arithmetic
    assert_at_every_length(pair(:float64), *FAST) { |out, a| proc { |i| out[i] = (a[i] * a[i]) - (a[i] / 3.0) + i } }
  end

  def test_in_place
    assert_at_every_length(pair(:float64), *FAST) { |out, a| proc { |i| a[i] = (a[i] * 0.5) + out[i] + 1.0 } }
  end

  def test_floored_division_and_remainder_by_constants
    assert_at_every_length(pair(:int32, range: -99_999..99_999), *FAST) do |out, a|
      proc { |i| out[i] = (a[i] / 7) + (a[i] % 10) - (a[i] / 16) }
    end
  end

  def test_floored_division_by_cells
    assert_at_every_length(pair(:int64, range: -999..999)) { |out, a|
      proc { |i|
        out[i] = (a[i] / ((i % 7) - 9)) + (i % (a[i] | 1))
      }
    }
  end

  def test_narrow_integers
    assert_at_every_length(pair(:uint8, range: 0..255), /vectorised \((32|64) lanes/) do |out, a|
      proc { |i| out[i] = a[i] > 200 ? 255 - a[i] : ((a[i] * 5) + 3) >> 3 }
    end
  end

  def test_branches_and_next
    assert_at_every_length(pair(:float64), *FAST) do |out, a|
      proc do |i|
        next if a[i] > 3.5

        if a[i] < -1.0 then out[i] = (a[i] * a[i]) + 3.0
        elsif a[i] > 1.0 then out[i] = a[i] * (a[i] + 2.0)
        end
      end
    end
  end

  def test_while_loops_of_different_lengths
    assert_at_every_length(pair(:int64, range: 1..500), *FAST) do |out, a|
      proc do |i|
        value = a[i]
        steps = 0
        while value > 1
          value = value.odd? ? value - 1 : value / 2
          steps += 1
        end
        out[i] = steps
      end
    end
  end

  def test_a_search_with_break
    assert_at_every_length(pair(:float64), *FAST) do |out, a|
      proc do |i|
        x = a[i]
        found = -1
        20.times do |k|
          x = (x * x) - 1.5
          next if k == 2

          if x > 5.0
            found = k
            break
          end
        end
        out[i] = found
      end
    end
  end

  def test_backwards_and_with_a_neighbour
    LENGTHS.drop(2).each do |n|
      explanation = assert_like_ruby([(n - 2).step(0, -1)], *pair(:float64).call(n)) do |out, a|
        proc { |i| out[i] = a[i + 1] - a[n - 1 - i] }
      end
      assert_match(/vectorised/, explanation) if n > 1000
    end
  end

  def test_complex_cells
    make = lambda { |n|
      [CArray.cmplx128(n), noise(:cmplx128, n).tap { |z|
                             z.imag[] = noise(:float64, n, seed: 2) if n > 0
                           }]
    }
    assert_at_every_length(make, *FAST) { |out, z| proc { |i| out[i] = (z[i] * z[i]) + z[i].conjugate } }
  end

  def test_a_guarded_neighbour
    assert_at_every_length(pair(:float64), /threaded/) { |out, a| proc { |i| out[i] = i > 0 ? a[i] - a[i - 1] : 0.0 } }
  end

  def test_a_failure_leaves_exactly_the_writes_before_it
    [0, 5, 4099, 69_999].each do |bad|
      out, a = pair(:float64).call(70_001)
      a[bad] = a[70_000] = Float::NAN
      assert_like_ruby([70_001], out, a, CArray.int32(70_001)) do |doubled, x, floors|
        proc do |i|
          doubled[i] = i * 2.0
          floors[i] = x[i].floor
        end
      end
    end
  end

  def test_a_kernel_that_can_fail_keeps_its_lanes_and_threads
    make = ->(n) { [CArray.int32(n), noise(:float64, n)] }
    assert_at_every_length(make, *FAST, /replayed/) { |out, a| proc { |i| out[i] = (a[i] * 100.0).floor } }
  end

  def test_a_failure_is_not_held_up_by_a_later_cell_that_never_ends
    a = CArray.double(1000).fill(0.5)
    a[3] = -1.0
    a[4] = 2.0
    assert_like_ruby([1000], CArray.double(1000), a) do |out, x|
      proc do |i|
        value = x[i]
        value = Math.sqrt(value) while value >= 1.0
        raise "negative" if value < 0.0

        out[i] = value
      end
    end
  end
end
