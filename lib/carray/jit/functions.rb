# frozen_string_literal: true

class CArray
  # Borrows a C function. `from:` is a library's name or a Fiddle::Handle; without it the process is searched.
  def self.jit_extern(prototype, from: nil)
    raise JIT::Unsupported, "`jit_extern` takes no block; `jit_function` compiles one" if block_given?

    JIT.send(:borrow, prototype, from)
  end

  module JIT
    class CFunction
      # Has `hook`, a C `void (*)(void *)`, called with `data` when a call through `pointer` fails on this thread.
      def on_error(hook, data = nil)
        set_hook(hook, data)
        self
      end

      def watching(stand_in: nil, &block) = JIT.watching(self, stand_in: stand_in, &block)

      def inspect = "#<#{self.class} #{self}>"
    end

    class << self
      # Runs the block, and then raises the first failure of a call that C made meanwhile through a `pointer`.
      def watching(*functions, on_error: nil, stand_in: nil, &block)
        functions = functions.compact.uniq
        check_watched(functions, stand_in)
        saved = functions.to_h { |function| [function, function.send(:open_window, stand_in)] }
        functions.each { |function| function.on_error(*on_error) } if on_error
        reporting(functions, &block)
      ensure
        saved&.reverse_each { |function, state| function.send(:close_window, state, on_error) }
      end

      private

      def check_watched(functions, stand_in)
        raise TypeError, "`stand_in:` takes an Integer, and got #{stand_in.class}" unless stand_in in Integer | nil

        stranger = functions.grep_v(CFunction)
        raise TypeError, "only a CFunction can be watched, and not #{stranger.first.class}" unless stranger.empty?
      end

      # What goes wrong in C after a stand-in is only a consequence, so the failure outranks it.
      def reporting(functions)
        value = yield
      rescue StandardError
        functions.each(&:report_error)
        raise
      else
        functions.each(&:report_error)
        value
      end

      def address_in(library, name)
        unless defined?(::Fiddle::Handle) && library.is_a?(::Fiddle::Handle)
          raise Unsupported, "`from:` takes a library's name or a Fiddle::Handle, and got #{library.class}"
        end

        begin
          library[name]
        rescue ::Fiddle::DLError => e
          raise Unsupported, "`#{name}` cannot be borrowed: #{e.message}"
        end
      end
    end
  end
end
