# frozen_string_literal: true

require "test_helper"

# Large blocks run and absurd ones are refused, on a Fiber's small stack too.
class LimitsTest < Minitest::Test
  def run_in_fiber(body)
    out = CArray.int64(1)
    Fiber.new { CArray.jit_for(1, source: "{ |i|\n#{body}\n}", binding: binding) }.resume
    out[0]
  end

  def test_a_thousand_statements_run
    expected = (1..1000).inject(0) { |v, k| (v * 3 + k) % 1009 }
    statements = (1..1000).map { "v = (v * 3 + #{_1}) % 1009\n" }
    assert_equal expected, run_in_fiber("v = out[i]\n#{statements.join}out[i] = v")
  end

  def test_twelve_nested_loops_run
    assert_equal 2**12, run_in_fiber("#{"2.times { " * 12}out[i] += 1#{" }" * 12}")
  end

  def test_blocks_past_the_limits_are_refused
    ["out[i] = #{"(" * 50_000}1#{")" * 50_000}", "out[i] = 1#{" + out[i]" * 50_000}",
     "#{"2.times { " * 500}out[i] += 1#{" }" * 500}", "out[i] += 1\n" * 200_000].each do |body|
      assert_refused { run_in_fiber(body) }
    end
    GC.start
  end

  def test_a_local_array_that_no_memory_holds_is_a_memory_error
    assert_raises(NoMemoryError) { run_in_fiber("w = CArray.double(2**50); w[out[i]] = 1.0; out[i] = w[0]") }
  end

  def test_a_deep_block_from_a_file_is_read_in_a_fiber
    assert_equal "301\n", run_script(<<~RUBY)
      x = CArray.int64(1).fill(1)
      p Fiber.new { CArray.jit_map { x#{" + x" * 300} }[0] }.resume
    RUBY
  end
end
