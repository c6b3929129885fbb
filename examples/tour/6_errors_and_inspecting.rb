# frozen_string_literal: true

# What a kernel says when it cannot run, and how to see what did.
require_relative "../support"

x = CA_INT32([4, 2, 0, 1])
out = CArray.int32(4)

# A refused call writes nothing.
Example.show_error("Outside the language", CArray::JIT::Unsupported) { CArray.jit_each { out = x.to_s.size } }
Example.show_error("Outside the array", CArray::JIT::Unsupported) { CArray.jit_for(4) { |i| out[i] = x[i + 1] } }
Example.show "nothing was written", out.to_a, [0, 0, 0, 0]

# A failure stops the loop where Ruby's would stop.
Example.show_error("Dividing by zero", ZeroDivisionError) { CArray.jit_for(4) { |i| out[i] = 8 / x[i] } }
Example.show "the cells before it were written", out.to_a, [2, 4, 0, 0]
Example.show_error("The block's own", ArgumentError) do
  CArray.jit_for(4) { |i| raise ArgumentError, "cell #{i} is empty" if x[i].zero? }
end

image = CArray.double(500, 500).seq!
kernel = CArray.jit_for(500, 1...500) { |i, j| image[i, j] = 0.5 * (image[i, j] + image[i, j - 1]) }
puts "", "How each loop ran:", kernel.explain
puts "", "The same kernel as C:", kernel.c_source
