# frozen_string_literal: true

module Bench
  # For what a process does only once: loading, its first kernel, its peak memory.
  module FreshProcess
    LIBRARY = File.expand_path("../../lib", __dir__)
    TIMING = File.join(__dir__, "timing.rb")

    module_function

    def repeats = Bench.quick? ? 1 : 9

    # The number that a script prints. It may use Bench::Timing, and has yet to require the gem.
    def figure(script, environment = {})
      path = File.join(Bench.scratch, "script.rb")
      File.write(path, script)
      Float(output_of(environment, RbConfig.ruby, "-I", LIBRARY, "-r", TIMING, path))
    end

    def output_of(*command)
      output = IO.popen(command, &:read)
      Process.last_status.success? ? output : abort("failed: #{command.grep(String).join(" ")}")
    end

    # The time of a process's first kernel. Each `constant` makes another kernel.
    def first_kernel(constant, environment = {})
      figure(<<~RUBY, environment)
        require "carray/jit"
        a, b, c, out = Array.new(4) { CArray.double(10).seq! }
        print Bench::Timing.once { CArray.jit_for(10) { |i| out[i] = a[i] + b[i] * c[i] + #{constant} } }
      RUBY
    end
  end
end
