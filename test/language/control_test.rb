# frozen_string_literal: true

require_relative "language_helper"

class ControlTest < Minitest::Test
  include LanguageHelper

  def test_conditionals
    x = noise(40)
    assert_like_ruby do
      CArray.int32(40).jit_init do |i|
        band = case x[i]
               when ...-1 then 1
               when -1...0, 5..6 then 2
               else i.even? ? 3 : 4
               end
        band += 10 unless x[i] > 2 && i > 5
        band + if i < 9 then 100
               elsif i < 19 || band == 2 then 200
               else
                 300
               end
      end
    end
  end

  def test_every_counted_loop_visits_what_ruby_visits
    assert_like_ruby do
      CArray.int64(7, 7).jit_init do |i, j|
        trace = 1
        note = ->(k) { trace = ((trace * 31) + k) % 1_000_003 }
        (i..j).each(&note)
        (i...j).reverse_each(&note)
        i.upto(j, &note)
        i.downto(j, &note)
        (i..j).step(2, &note)
        (-i...j).step(j + 1, &note)
        i.step(j, i > j ? -2 : 3, &note)
        (i - j).times(&note)
        trace
      end
    end
  end

  def test_real_steps_are_counted_as_ruby_counts_them
    assert_like_ruby { CArray.double(9).jit_init { |i| s = 0.0; 0.0.step(i * 0.3, 0.1) { |t| s = (s * 0.9) + t }; s } }
    assert_like_ruby { CArray.double(9).jit_init { |i| 1.0.step(i * 0.1, -0.3).sum } }
  end

  def test_open_loops
    assert_like_ruby do
      CArray.int64(30).jit_init do |i|
        n, steps = i + 1, 0
        (n = n.even? ? n / 2 : (3 * n) + 1; steps += 1) until n == 1
        loop do
          n += 1
          next if n % 3 == 0
          break if n > steps
        end
        (n * 100) + (1..).find { |k| k * k > i }
      end
    end
  end

  def test_ranges_at_the_ends_of_int64
    top = (2**63) - 1
    assert_like_ruby { CArray.int64(1).jit_init { (top - 2..top).count(&:positive?) } }
    assert_like_ruby { CArray.int64(1).jit_init { (-top).downto(-top - 1).count(&:negative?) } }
    assert_raises(RangeError) { CArray.int64(1).jit_init { (-top).step(top, top).sum } }
  end

  def test_a_step_of_zero
    zero = 0
    assert_raises(ArgumentError) { CArray.int64(1).jit_init { 1.step(3, zero).sum } }
    assert_refused(/step cannot be 0/) { CArray.int64(1).jit_init { 1.step(3, 0).sum } }
  end

  def test_next_skips_a_cell_or_gives_its_value
    assert_like_ruby { CArray.int32(6).fill(9).jit_init { |i| next if i == 1; next -1 if i == 2; i } }
  end

  def test_parallel_assignment_computes_subscripts_and_values_first
    assert_like_ruby do
      link = integers(2, 3, 1, 0)
      seen = CArray.int64(4)
      CArray.jit_for(1) { at = 0; 3.times { |k| at, seen[at] = link[at], k + 1 } }
      CArray.jit_for(2) { |i| link[i], link[3 - i] = link[3 - i], link[i] }
      [seen, link]
    end
  end

  def test_a_subscript_under_an_operator_is_computed_once
    assert_like_ruby do
      random = CArray::Rng.new(seed: 3)
      faces = CArray.int64(6)
      CArray.jit_for(100) { faces[(random.random * 6).floor] += 1 }
      [faces, random.bits]
    end
  end

  def test_draws_go_left_to_right
    assert_like_ruby do
      random = CArray::Rng.new(seed: 4)
      out = CArray.double(5)
      CArray.jit_for(5) { |i| random.bits; out[i] = Math.atan2(random.random, random.random) }
      out
    end
  end

  def test_a_failing_cell_stops_where_ruby_would
    assert_like_ruby do
      divisor = integers(3, 2, 0, 1)
      out = CArray.int64(4, 3)
      [failure_of { CArray.jit_for(4) { |i| out[i, 0] = 1; out[i, 1] = 6 / divisor[i]; out[i, 2] = 1 } }, out]
    end
  end

  def test_raise_takes_a_class_and_numbers
    x = doubles(1.0, -2.5)
    error = assert_raises(KeyError) do
      CArray.jit_for(2) { |i| raise KeyError, "cell #{i}: #{x[i]}, #{[x[i], 0].max}, #{x[i] < 0}" if x[i] < 0 }
    end
    assert_equal "cell 1: -2.5, 0, true", error.message
    assert_equal "KeyError", assert_raises(KeyError) { CArray.jit_for(1) { raise KeyError } }.message
    assert_equal "100%", assert_raises(RuntimeError) { CArray.jit_for(1) { raise "100%" } }.message
  end

  def test_printf
    x = singles(1.25)
    output, = capture_subprocess_io do
      CArray.jit_for(1) { |i| printf("%03d%% %.1f %.2f\n", i + 7, x[i], Complex(1, -2)) }
    end
    assert_equal "007% 1.2 1.00-2.00i\n", output
    assert_refused(/prints an Integer/) { CArray.jit_for(1) { |i| printf("%d", x[i]) } }
  end

  def test_a_subscript_that_always_runs_is_refused_before_the_first_cell
    x = integers(1, 2, 3)
    assert_refused { CArray.jit_for(3) { |i| x[i] = x[i + 1] } }
    assert_refused { CArray.jit_for(3) { |i| x[i] = x[i - 1] } }
    assert_same_bits [1, 2, 3], x
  end

  def test_a_guarded_subscript_is_checked_where_it_is_reached
    x = integers(1, 5, 9)
    assert_like_ruby { CArray.int64(3).jit_init { |i| i > 0 ? x[i - 1] : x[-1] } }
    assert_like_ruby { CArray.int64(3).jit_init { |i| next 0 if i == 2; x[i + 1] } }
    assert_like_ruby { CArray.int64(1).jit_init { n = 0; 9.times { |k| n += x[k]; break if n > 5 }; n } }
    assert_raises(IndexError) { CArray.int64(3).jit_init { |i| i > 0 ? x[i + 1] : 0 } }
  end

  def test_only_a_fold_is_regrouped
    x = noise(1000)
    terms = x.to_a
    chains = terms.each_slice(8).to_a.transpose.map { |chain| chain.inject(:+) }
    chains = chains.each_slice(2).map { |left, right| left + right } while chains.size > 1
    refute_equal terms.inject(:+), chains.first
    fold = CArray.double(1).jit_init(reassociate: true) { sum = 0; 1000.times { |k| sum += x[k] }; sum }
    assert_same_bits chains, fold
    serial = CArray.double(1).jit_init(reassociate: true) { sum = 0; 1000.times { |k| term = x[k]; sum += term }; sum }
    assert_same_bits [terms.inject(:+)], serial
  end
end
