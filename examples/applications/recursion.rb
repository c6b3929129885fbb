# frozen_string_literal: true

# Functions that call themselves. A `jit_function` with a name in its prototype may use that name in its body.
require_relative "../support"

def ruby_fib(n) = n < 2 ? n : ruby_fib(n - 1) + ruby_fib(n - 2)

def ruby_tak(x, y, z) = y < x ? ruby_tak(ruby_tak(x - 1, y, z), ruby_tak(y - 1, z, x), ruby_tak(z - 1, x, y)) : z

def ruby_ackermann(m, n)
  return n + 1 if m.zero?

  ruby_ackermann(m - 1, n.zero? ? 1 : ruby_ackermann(m, n - 1))
end

fib = CArray.jit_function("int64_t fib(int64_t)") { |n| n < 2 ? n : fib.call(n - 1) + fib.call(n - 2) }

tak = CArray.jit_function("int64_t tak(int64_t, int64_t, int64_t)") do |x, y, z|
  y < x ? tak.call(tak.call(x - 1, y, z), tak.call(y - 1, z, x), tak.call(z - 1, x, y)) : z
end

ackermann = CArray.jit_function("int64_t ackermann(int64_t, int64_t)") do |m, n|
  next n + 1 if m.zero?

  ackermann.call(m - 1, n.zero? ? 1 : ackermann.call(m, n - 1))
end

{ fib => [31], tak => [24, 16, 8], ackermann => [3, 8] }.each do |function, arguments|
  expected, value = Example.race("#{function.name}(#{arguments.join(", ")})",
                                 "Ruby method" => -> { send(:"ruby_#{function.name}", *arguments) },
                                 "jit_function" => -> { function.call(*arguments) })
  Example.check "both give #{value}", value == expected
end

puts
Example.show_error("Recursion that never ends", SystemStackError) { ackermann.call(1, -1) }
