# frozen_string_literal: true

# Borrowing a C function with `jit_extern`, and writing one with `jit_function` or `jit_call`.
require_relative "../support"

x = CA_DOUBLE([0.5, 2.0, -3.0])

ldexp = CArray.jit_extern("double ldexp(double, int)")
Example.show "borrowed from libm", CArray.jit_map { ldexp.call(x, 3) }.to_a, [4.0, 16.0, -24.0]

quadratic = CArray.jit_function("double (*)(double t, const double c[3])") { |t, c| c[0] + t * (c[1] + t * c[2]) }
coefficients = CA_DOUBLE([1, 0, 2])
Example.show "written, called from Ruby", quadratic.call(3.0, coefficients), 19.0
Example.show "and inlined in a kernel", CArray.jit_map { quadratic.call(x, coefficients) }.to_a, [1.5, 9.0, 19.0]

# `pointer` is a plain C function pointer, which any C library can call.
descending = CArray.jit_function("int (*)(const double *, const double *)") { |a, b| b[0] <=> a[0] }
qsort = CArray.jit_extern("void qsort(double *, size_t, size_t, void *)")
qsort.call(x, x.size, x.bytes, descending.pointer)
Example.show "lent to libc's qsort", x.to_a, [2.0, 0.5, -3.0]

# The prototype's names are the caller's locals.
def greatest_common_divisor(a, b)
  CArray.jit_call("int64_t (*)(int64_t a, int64_t b)") do
    larger, smaller = a, b
    larger, smaller = smaller, larger % smaller until smaller.zero?
    larger
  end
end
Example.show "compiled and called at once", greatest_common_divisor(1071, 462), 21
