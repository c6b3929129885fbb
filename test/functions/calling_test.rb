# frozen_string_literal: true

require "fiddle"
require "io/nonblock"
require "test_helper"

# C functions, called from Ruby.
class CallingTest < Minitest::Test
  LIBM = RUBY_PLATFORM.include?("darwin") ? "libSystem.B.dylib" : "libm.so.6"

  def identity(type) = CArray.jit_function("#{type} (*)(#{type})") { |x| x }

  def test_integers_wrap_to_their_types
    { "int8_t" => "c", "uint8_t" => "C", "short" => "s", "unsigned short" => "S", "int" => "l", "unsigned" => "L",
      "long" => "q", "size_t" => "Q" }.each do |type, format|
      [0, -1, 200, -70_000, 2**31, 2**63 + 5, -(2**70) - 3].each do |number|
        assert_equal [number].pack(format).unpack1(format), identity(type).call(number), "#{type} #{number}"
      end
    end
  end

  def test_reals_and_complex_numbers_round_to_their_types
    single = [0.1].pack("f").unpack1("f")
    assert_same_bits single, identity("float")[0.1]
    assert_same_bits [-0.0, 0.5, 2.0**70], [-0.0, 1/2r, 2**70].map { identity("double")[_1] }
    assert_same_bits Complex(single, -2.0), identity("float _Complex").call(Complex(0.1, -2))
    assert_same_bits Complex(3.0, 0.0), identity("double _Complex").call(3)
    assert_equal(-2, identity("int").call(-2.9))
  end

  def test_what_is_no_number_is_a_type_error
    [nil, true, "1", UNDEF, 1i, CArray.double(1)].product(%w[int double]) do |argument, type|
      assert_raises(TypeError) { identity(type).call(argument) }
    end
    assert_raises(FloatDomainError) { identity("int").call(Float::NAN) }
    assert_raises(ArgumentError) { identity("int").call(1, 2) }
  end

  def test_a_pointer_takes_arrays_and_addresses
    first = CArray.jit_function("double (*)(const double *v)") { |v| v.nil? ? -1.0 : v[0] }
    memory = Fiddle::Pointer.malloc(8, Fiddle::RUBY_FREE).tap { _1[0, 8] = [2.5].pack("d") }
    arguments = [nil, memory, memory.to_i, CScalar.double { 4.0 }, CArray.double(2).seq!(7).freeze]
    assert_equal([-1.0, 2.5, 2.5, 4.0, 7.0], arguments.map { |argument| first.call(argument) })
    assert_raises(TypeError) { first.call(2.5) }
  end

  def test_an_array_has_to_keep_the_declarations_promise
    set = CArray.jit_function("void (*)(double v[2])") { |v| v[1] = 1.0 }
    assert_refused(/float32/) { set.call(CArray.float32(2)) }
    assert_refused(/needs 2/) { set.call(CArray.double(1)) }
    assert_refused(/strip_mask/) { set.call(array_of(:float64, [UNDEF, 0.0])) }
    assert_raises(RuntimeError) { set.call(CArray.double(2).freeze) }
  end

  def test_a_view_is_packed_and_copied_back_even_after_a_failure
    count = CArray.jit_function("void (*)(int *v, int n)") { |v, n| n.times { |k| v[k] = 60 / (3 - k) } }
    grid = CArray.int32(2, 2)
    assert_raises(ZeroDivisionError) { count.call(grid.transpose, 4) }
    assert_equal [[20, 60], [30, 0]], grid.to_a
  end

  def test_a_packed_view_may_not_overlap_another_argument
    copy = CArray.jit_function("void (*)(double *to, const double *from)") { |to, from| to[0] = from[1] }
    grid = CArray.double(2, 2).seq!
    assert_refused(/may overlap/) { copy.call(grid, grid.transpose) }
    column = grid[nil, 1]
    copy.call(column, column)
    assert_equal [[0.0, 3.0], [2.0, 3.0]], grid.to_a
  end

  def test_a_function_describes_itself
    half = CArray.jit_function("double half(double x);") { |x| x / 2 }
    assert_equal "double half(double) at #{__FILE__}:#{__LINE__ - 1}", half.to_s
    assert_equal [:half, 1, "double half(double x);", true], [half.name, half.arity, half.prototype, half.compiled?]
    assert_match(/\Acarray_jit_half_\h+\z/, half.symbol)
    assert_includes half.c_source, half.symbol
    assert_match(/\bhalve ?\(/, half.c_source_as(:halve))
    ["carray_jit_x", "2x", "a b", ""].each { |name| assert_refused { half.c_source_as(name) } }
  end

  def test_an_extern_is_found_by_name_or_by_handle
    [nil, LIBM, Fiddle::Handle.new(LIBM)].each do |library|
      fdim = CArray.jit_extern("double fdim(double, double)", from: library)
      assert_equal [1.5, "fdim", nil, nil], [fdim.call(2, 0.5), fdim.symbol, fdim.block, fdim.c_source]
      assert_refused(/absent_here/) { CArray.jit_extern("int absent_here(void)", from: library) }
    end
    assert_refused(/from:/) { CArray.jit_extern("double fdim(double, double)", from: 1) }
  end

  def test_other_threads_run_during_a_borrowed_call
    pause = CArray.jit_extern("int read(int, void *, size_t)")
    reader, writer = IO.pipe
    reader.nonblock = false
    Thread.new { writer.write("A") }
    byte = CArray.uint8(1)
    assert_equal [1, 65], [pause.call(reader.fileno, byte, 1), byte[0]]
  end

  def test_jit_call_reads_its_arguments_from_the_callers_locals
    v = array_of(:float64, [1.0, 2.0, 4.0])
    sums = (1..3).map { |n| CArray.jit_call("double (*)(double *v, int n)") { s = 0.0; n.times { s += v[_1] }; s } }
    assert_equal [1.0, 3.0, 7.0], sums
    assert_refused(/`m`/) { CArray.jit_call("int (*)(int m)") { 1 } }
    script = "n = 2; print CArray.jit_call('int (*)(int n)', source: '{ n * n }') {}"
    assert_equal "4", run_ruby("-rcarray/jit/call", "-e", script).first
  end

  def test_a_call_provider_is_asked_once_for_each_site
    asked = []
    CArray::JIT.call_provider = ->(prototype, _block, names) { (asked << [prototype, names]) && ->(n) { -n } }
    assert_equal([-1, -2], [1, 2].map { |n| CArray.jit_call("int (*)(int n)") { n } })
    assert_equal [["int (*)(int n)", [:n]]], asked
  ensure
    CArray::JIT.call_provider = nil
  end
end
