# frozen_string_literal: true

class CArray
  module JIT
    class Error < StandardError; end

    # A build that failed, which is a fault of the compiler and not of the block.
    class CompilationError < Error; end

    # A block, or a call of one, that is refused. Nothing has been written when it is raised.
    class Unsupported < Error
      # Lines count from 1 and columns from 0.
      Location = Struct.new(:path, :start_line, :start_column)

      # Where the refused construct is, or nil if the refusal has no one place.
      attr_reader :location

      def initialize(message = nil, location = nil)
        super(message)
        @location = location
      end
    end
  end
end
