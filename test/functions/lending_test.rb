# frozen_string_literal: true

require "fiddle"
require "test_helper"

# `pointer`, called from real C.
class LendingTest < Minitest::Test
  GSL = File.join(`gsl-config --libs`[/-L(\S+)/, 1].to_s, "libgsl.#{RUBY_PLATFORM.include?("darwin") ? "dylib" : "so"}")

  def qsort(values, order)
    cells = array_of(:float64, values)
    CArray.jit_extern("void qsort(void *, size_t, size_t, void *)").call(cells, cells.size, 8, order.pointer)
    cells.to_a
  end

  def descending
    CArray.jit_function("int (*)(const double *, const double *)") do |a, b|
      raise RangeError, "cannot order #{a[0]} and #{b[0]}" if a[0].nan? || b[0].nan?

      a[0] == b[0] ? 0 : (a[0] < b[0] ? 1 : -1)
    end
  end

  def test_qsort_sorts_by_a_written_comparison
    values = Array.new(500) { |k| Math.sin(k) }
    assert_equal values.sort.reverse, qsort(values, descending)
  end

  def test_a_failure_under_qsort_is_raised_when_it_returns
    order = descending
    error = assert_raises(RangeError) { order.watching { qsort([1.5, Float::NAN], order) } }
    assert_equal "cannot order 1.5 and NaN", error.message
    assert_equal([2.0, 1.0], order.watching { qsort([1.0, 2.0], order) })
  end

  def test_a_hook_and_a_stand_in_last_as_long_as_their_window
    divide = CArray.jit_function("int (*)(int)") { |n| 10 / n }
    count = CArray.jit_function("void (*)(char *)") { |calls| calls[0] += 1 }
    calls = Fiddle::Pointer.malloc(1, Fiddle::RUBY_FREE).tap { _1[0] = 0 }
    from_c = Fiddle::Function.new(divide.pointer, [Fiddle::TYPE_INT], Fiddle::TYPE_INT)
    seen = []
    assert_raises(ZeroDivisionError) do
      CArray::JIT.watching(divide, on_error: [count.pointer, calls], stand_in: -7) do
        seen = [5, 0, 5].map { from_c.call(_1) }
      end
    end
    assert_equal [[2, -7, -7], 0, 1], [seen, from_c.call(0), calls[0]]
    assert_raises(ZeroDivisionError) { divide.report_error }
    divide.clear_error
    assert_nil divide.report_error
  end

  def test_a_pointer_outlives_everything_that_made_it
    address = CArray.jit_function("int (*)(int)") { |n| n * 3 }.pointer
    CArray::JIT.clear_registry
    GC.start
    assert_equal 21, Fiddle::Function.new(address, [Fiddle::TYPE_INT], Fiddle::TYPE_INT).call(7)
  end

  def test_gsl_integrates_a_written_function
    bell = CArray.jit_function("double (*)(double x, const double *width)") { |x, width| Math.exp(-x * x / width[0]) }
    integrate = CArray.jit_extern("int gsl_integration_qng(const void *f, double from, double to, double absolute, " \
                                  "double relative, double *result, double *error, size_t *calls)", from: GSL)
    width = [2.0].pack("d")
    gsl_function = array_of(:uint64, [bell.pointer, Fiddle::Pointer[width].to_i])
    result = CScalar.double
    status = bell.watching { integrate.call(gsl_function, 0, 3, 0, 1e-12, result, CScalar.double, CScalar.uint64) }
    assert_equal 0, status
    assert_in_delta Math.sqrt(Math::PI / 2) * Math.erf(3 / Math.sqrt(2)), result[0], 1e-13
  end

  def test_a_kernel_calls_into_gsl
    bessel = CArray.jit_extern("double gsl_sf_bessel_J0(double)", from: GSL)
    x = CArray.double(50).seq!(0, 0.25)
    assert_same_bits(x.to_a.map { bessel.call(_1) }, CArray.jit_map { bessel.call(x) })
  end
end
