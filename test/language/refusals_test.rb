# frozen_string_literal: true

require_relative "language_helper"

class RefusalsTest < Minitest::Test
  include LanguageHelper

  # The statements of a `jit_for` block, and what its refusal says.
  REFUSED = {
    "for k in 0...3 do x[i] = k end" => /`for` is not in the kernel language; write `\(a\.\.\.b\)\.each/,
    "begin x[i] += 1 end while x[i] < 3" => /`begin \.\.\. end while`/,
    "break if i > 0; x[i] = 1" => /`break` can only leave an inner loop/,
    "3.times { |k| break k }" => /`break` cannot carry a value/,
    "3.times { |k| next k; x[i] = 1 }" => /nothing takes the value that `next` carries/,
    "return; x[i] = 1" => /`return` cannot leave/,
    "while true do x[i] = 1 end" => /no way out/,
    "loop { x[i] = 1 }" => /no way out/,
    "x[i] = rand" => /capture a `CArray::Rng`/,
    "x[i] = Random.rand" => /`Random.rand` is not/,
    "x[i] = $scale" => /a global variable/,
    "x[i] = nowhere" => /`nowhere` is not defined/,
    "x[i] = NOWHERE" => /`NOWHERE` is not defined/,
    "x[i] = 'text'" => /has a String/,
    "x[i] = i > 0 ? 1 : nil" => /may be nil/,
    "x[i] = if i > 0 then 1 end" => /no `else`/,
    "x[i] = x[i].expm1" => /Math.exp\(x\) - 1/,
    "x[i] = Math.sqrt(1, 2)" => /takes 1 argument, and is given 2/,
    "x[i] = x[i] & 1" => /bit operator needs Integers/,
    "x[i] = x[x[i]]" => /a subscript has to be an Integer/,
    "x[i, 0] = 1" => /has 1 axes, and is given 2 subscripts/,
    "x[i] = x * 2" => /give `x` a subscript for each axis/,
    "x = 1.0" => /write `x\[i\] = \.\.\.`/,
    "x[i] * 2; x[i] = 1" => /nothing takes the value of `x\[i\] \* 2`/,
    "t = x[i]" => /writes to no array/,
    "" => /writes to no array/,
    "i += 1; x[0] = i" => /`i` is a loop's index/,
    "a, b = 1, 2, 3; x[i] = a" => /2 targets and 3 values/,
    "a, b = 1; x[i] = a" => /value for each target/,
    "a, (b, c) = 1, [2, 3]; x[i] = a" => /cannot be nested/,
    "2.times { |i| x[i] = 1 }" => /`i` hides the index/,
    "2.times { |j, k| x[j] = 1 }" => /takes one parameter/,
    "x[i] = x[i].round(2)" => /takes no digits/,
    "x[i] = x[i].clamp(0.0..1.0)" => /takes its two bounds/,
    "x[i] = block_given? ? 1 : 0" => /cannot see the block/,
    "a, *b = 1, 2; x[i] = a" => /splat cannot be assigned/,
    "x[i] = (1 / i rescue 0)" => /`rescue` or `ensure`/,
    "def helper = 1" => /a method definition/,
    "puts i" => /write `printf`/,
    "printf('%d %d', i)" => /more directives than values/,
    "printf('%s', i)" => /a directive of `printf`/,
    "x[i] = 1.5.times.sum" => /has to be an Integer/
  }.freeze

  def run_for(statements, x = CArray.double(3)) = CArray.jit_for(3, source: "{ |i| #{statements} }", binding: binding)

  REFUSED.each_with_index do |(statements, reason), number|
    define_method("test_refusal_#{number}") do
      x = doubles(7.0, 7.0, 7.0)
      assert_refused(reason) { run_for(statements, x) }
      assert_same_bits [7.0] * 3, x
    end
  end

  def test_a_refusal_shows_its_line_with_a_caret
    x = doubles(1.0)
    line = __LINE__ + 2
    error = assert_refused do
      CArray.jit_each { x = 2 * x.to_s }
    end
    assert_equal ["  CArray.jit_each { x = 2 * x.to_s }", "#{" " * 28}^^^^^^"], error.message.lines(chomp: true)[1, 2]
    assert error.message.end_with?("(at line #{line}, column 32)")
  end

  def test_each_entry_point_turns_away_the_others_blocks
    x = doubles(1.0)
    assert_refused(/takes no parameters/) { CArray.jit_each { |i| x[i] = 0 } }
    assert_refused(/takes 1 parameters/) { CArray.jit_for(1) { |i, j| x[i] = j } }
    assert_refused(/only plain parameters/) { CArray.jit_for(1) { |*at| x[0] = 0 } }
    assert_refused(/write `x = \.\.\.`/) { CArray.jit_each { x[] = 0 } }
    assert_refused(/has no shape/) { CArray.jit_map { 1.0 } }
    assert_refused(/offsets are written out/) { CArray.jit_stencil(x) { |w| w[x.size] } }
    assert_refused(/window cannot be written/) { CArray.jit_stencil(x) { |w| w[0] = 1.0 } }
    assert_refused(/one expression/) { CArray.jit_contract { |k| t = x[k]; t * t } }
  end

  def test_a_kernel_that_a_setting_switches_off_does_nothing
    x = doubles(1.0)
    wanted = false
    CArray.jit_for(1) { |i| x[i] = 0 if wanted }
    CArray.jit_each { x = 0 if wanted }
    assert_same_bits [1.0], x
  end

  def test_a_thousand_statements_and_twelve_loops_run
    x = CArray.double(3)
    run_for("#{Array.new(1000) { |k| "t#{k} = i + #{k}; x[i] += t#{k} if t#{k} > 500" }.join("\n")}\n", x)
    assert_equal (501..999).sum, x[0]
    opening = Array.new(12) { |k| "s#{k} = 0; 2.times {" }.join(" ")
    closing = 11.downto(0).map { |k| "s#{k} += #{k == 11 ? 0.5 : "s#{k + 1}"} }" }.join("; ")
    run_for("#{opening} #{closing}; x[i] = s0", x)
    assert_same_bits [2048.0] * 3, x
  end

  def test_what_is_past_a_limit_is_refused
    assert_refused(/nested more than/) { run_for("x[i] = #{"(1 + " * 3000}i#{")" * 3000}") }
    assert_refused(/nested more than/) { run_for("x[i] = i#{" + i" * 100_000}") }
    assert_refused(/loops are nested/) { run_for("#{"2.times { " * 100}x[i] = 1#{" }" * 100}") }
    assert_refused(/bytes long/) { run_for("x[i] = 1\n" * 200_000) }
    doubling = Array.new(40) { |k| "f#{k + 1} = ->(v) { f#{k}.(v) + f#{k}.(v) }" }.join("; ")
    assert_refused(/too large/) { run_for("f0 = ->(v) { v }; #{doubling}; x[i] = f40.(i)") }
    assert_raises(NoMemoryError) { run_for("w = CArray.double(2**50); x[i] = w[i]") }
  end
end
