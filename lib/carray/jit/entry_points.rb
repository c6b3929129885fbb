# frozen_string_literal: true

require_relative "native"
require_relative "source"

# The oldest carray gem has stubs of these, and redefining them would warn.
CArray.singleton_class.remove_method(*%i[jit_for jit_each jit_map] & CArray.singleton_methods(false))
CArray::JIT::Native.define_entry_points

# A block typed at the prompt has no file. From Ruby 3.3, irb does this itself.
RubyVM.keep_script_lines = true if defined?(IRB.CurrentContext) && IRB.CurrentContext

class CArray
  module JIT
    COUNTING = /\A#<Enumerator: (-?\d+):(?:times|(upto|downto)\((-?\d+)\))>\z/
    private_constant :COUNTING

    class << self
      private

      # `n.times`, `a.upto(b)` and `a.downto(b)` as sequences. Only `inspect` tells what an Enumerator would run.
      def sequence_of(extent)
        first, direction, last = (extent.inspect.match(COUNTING)&.captures if extent.is_a?(Enumerator))
        return unless first
        return 0...first.to_i unless direction

        first.to_i.step(last.to_i, direction == "upto" ? 1 : -1)
      end
    end
  end
end

# A binding with no variables and no modules around it.
CArray::JIT.singleton_class.class_eval do
  def empty_binding = binding
  private :empty_binding
end

require_relative "contraction"
require_relative "functions"
