# frozen_string_literal: true

module Bench
  # The C twins, built once. They run on one thread, over arrays from the same allocator as the kernels' own.
  module CTwins
    COMPILER = ENV.fetch("CC", "cc")
    FLAGS = %w[-O3 -ffp-contract=off].freeze
    TYPES = { float32: "float", float64: "double" }.freeze

    module_function

    def description = "#{IO.popen([COMPILER, "--version"], &:readline).strip} with `#{FLAGS.join(" ")}`"

    def library
      @library ||= File.join(Bench.scratch, "twins.so").tap do |path|
        sources = Dir[File.expand_path("../kernels/*.c", __dir__)]
        system(COMPILER, *FLAGS, "-fPIC", "-shared", *sources, "-o", path, "-lm", exception: true)
      end
    end

    def bind(name, arrays, sizes)
      pointers = arrays.map { |array| "#{TYPES.fetch(array.data_type) { |type| "#{type}_t" }} *" }
      parameters = pointers + ["int64_t"] * sizes.size
      function = CArray.jit_extern("void #{name}(#{parameters.join(", ")})", from: library)
      -> { function.call(*arrays, *sizes) }
    end
  end
end
