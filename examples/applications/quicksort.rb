# frozen_string_literal: true

# Quicksort as a compiled C function that recurses through a pointer. The function keeps its block, so the same text
# also runs as plain Ruby.
require_relative "../support"

COUNT = 150_000

partition = CArray.jit_function("int64_t (*)(double a[], int64_t, int64_t)") do |a, low, high|
  pivot = a[(low + high) / 2]
  left, right = low - 1, high + 1
  loop do
    left += 1
    left += 1 while a[left] < pivot
    right -= 1
    right -= 1 while a[right] > pivot
    break if left >= right

    a[left], a[right] = a[right], a[left]
  end
  right
end

quicksort = CArray.jit_function("void quicksort(double a[], int64_t, int64_t)") do |a, low, high|
  if low < high
    split = partition.call(a, low, high)
    quicksort.call(a, low, split)
    quicksort.call(a, split + 1, high)
  end
end

in_ruby = lambda do |a, low, high|
  next if low >= high

  split = partition.block.call(a, low, high)
  in_ruby.call(a, low, split)
  in_ruby.call(a, split + 1, high)
end

values = CArray.double(COUNT).random!(rng: CArray::Rng.new(seed: 9))
plain, builtin = values.to_a, values.to_a
Example.race("Sorting #{COUNT} numbers",
             "the same code in Ruby" => -> { in_ruby.call(plain, 0, COUNT - 1) },
             "Array#sort!" => -> { builtin.sort! },
             "jit_function" => -> { quicksort.call(values, 0, COUNT - 1) })
Example.check "all three agree", values.to_a == builtin && plain == builtin
