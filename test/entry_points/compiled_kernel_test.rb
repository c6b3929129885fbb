# frozen_string_literal: true

require "test_helper"

class CompiledKernelTest < Minitest::Test
  OFFSET = 100

  def scaled(x, out, by) = CArray.jit_for(x.size) { |i| out[i] = x[i] * by + OFFSET }

  def twice(v) = 2 * v

  def test_a_block_keeps_its_kernel_until_the_types_change
    x = CArray.double(4)
    kernel = scaled(x, x, 1.0)
    assert_same kernel, scaled(x.copy, x, 2.5)
    refute_same kernel, scaled(x, x, 2)
    CArray::JIT.clear_registry
    refute_same kernel, scaled(x, x, 1.0)
  end

  def test_it_shows_what_ran
    x = CArray.double(100_000)
    kernel = scaled(x, x.copy, 0.5)
    assert_equal ["{ |i| out[i] = x[i] * by + OFFSET }", 1], [kernel.source, kernel.rank]
    assert_includes kernel.c_source, "compiled_kernel_test.rb:8"
    assert_match(/vector/, kernel.explain)
    assert_match(/mul/, kernel.ir)
    assert_match(/mul/, kernel.asm)
    assert_includes [true, false], kernel.compiled
  end

  def test_the_rank_is_the_number_of_loop_axes
    cube = CArray.double(2, 2, 2)
    line = CArray.double(2)
    assert_equal 3, CArray.jit_each { cube = 1.0 }.rank
    assert_equal 2, CArray.jit_for(2, 2) { |i, j| cube[i, j, 0] = 1.0 }.rank
    assert_equal 1, CArray.jit_contract { |i, k| line[i] = cube[i, k, k] }.rank
  end

  def test_it_is_called_again_with_other_captures_by_name
    kernel = scaled(CArray.double(1), CArray.double(1), 1.0)
    out = CArray.double(3)
    kernel.call(3, x: array_of(:float64, [1.0, 2.0, 3.0]), out: out, by: 0.5)
    assert_equal [100.5, 101.0, 101.5], out.to_a
    kernel.call(1.downto(0), x: array_of(:int8, [1, 2]), out: out, by: 3)
    assert_equal [103.0, 106.0, 101.5], out.to_a
    assert_refused(/by/) { kernel.call(3, x: out, out: out) }
  end

  def test_a_call_by_name_answers_the_variables_and_takes_a_receiver
    total = 0
    kernel = CArray.jit_for(0) { |i| total += twice(i) }
    assert_equal 13, kernel.call(4, total: 1, self: self)[:total]
    assert_equal 0, total
  end

  def test_the_settings
    assert_equal "0.2.0", CArray::JIT::VERSION
    assert_equal 3, with_threads(3) { CArray::JIT.threads }
    assert_raises(ArgumentError) { CArray::JIT.threads = 0 }
    settings = { "CARRAY_JIT_THREADS" => "5", "CARRAY_JIT_REASSOCIATE" => "0" }
    assert_equal "[5, false]\n", run_script("p [CArray::JIT.threads, CArray::JIT.reassociate]", env: settings)
  end

  def test_the_process_wide_licence_yields_to_the_calls_own
    terms = array_of(:float64, [2.0**53] + [1.0] * 63)
    sum = ->(**licence) { CArray.double(1).jit_init(**licence) { |_| s = 0.0; 64.times { |k| s += terms[k] }; s }[0] }
    CArray::JIT.reassociate = false
    assert_equal [2.0**53, 2.0**53 + 56], [sum.call, sum.call(reassociate: true)]
  ensure
    CArray::JIT.reassociate = true
  end
end
