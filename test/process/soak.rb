# frozen_string_literal: true

require "test_helper"

# Takes a minute or two, so it is not part of the ordinary suite: run it with `rake test:soak`.
class SoakTest < Minitest::Test
  ROUNDS = 10
  KERNELS = Integer(ENV.fetch("KERNELS", 50_000))

  def test_memory_and_mappings_level_off_over_many_distinct_kernels
    skip "it reads /proc" unless File.exist?("/proc/self/maps")
    ENV["CARRAY_JIT_NO_CACHE"] = "1"
    RubyVM.keep_script_lines = true
    sizes = (1..KERNELS).each_slice(KERNELS / ROUNDS).map do |numbers|
      assert_equal(numbers.map { |k| 2 * k + 1 }, numbers.map { |k| run_new_kernel(k) })
      footprint.tap { |megabytes, mappings| puts "#{numbers.last} kernels: #{megabytes} MB, #{mappings} mappings" }
    end
    sizes.transpose.each { |series| assert_operator series.last(3).min, :<, 1.2 * series.first(ROUNDS / 2).max }
  end

  private

  def run_new_kernel(k)
    x = CArray.int64(1).fill(2)
    instance_eval("CArray.jit_map { x * #{k} + 1 }[0] # CArray.jit_map { x * 7 + 1 }[0]", __FILE__, __LINE__)
  end

  def footprint
    [File.read("/proc/self/status")[/VmRSS:\s*(\d+)/, 1].to_i / 1024, File.readlines("/proc/self/maps").size]
  end
end
