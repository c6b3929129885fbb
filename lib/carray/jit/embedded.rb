# frozen_string_literal: true

# The array library for machines without the carray gem: a part of that gem, with its names, results and errors.

require_relative "native"

CArray::JIT::Native.define_embedded

require_relative "embedded/undef"
require_relative "embedded/making"
require_relative "embedded/cells"
require_relative "embedded/masks"
require_relative "embedded/reductions"
require_relative "embedded/fusion"
require_relative "embedded/inspection"
require_relative "embedded/rng"

class CArray
  # The version of the carray gem that the embedded array answers as.
  VERSION = "3.0.6"

  autoload :CoreExtensions, File.expand_path("embedded/core_extensions", __dir__)

  # Says where to find a method that the embedded array lacks.
  module MissingMethods
    private

    def method_missing(name, *arguments)
      subject = is_a?(Module) ? self : "an instance of #{self.class}"
      message = "undefined method `#{name}' for #{subject}: this is carray-jit's small embedded array, " \
                "and the `carray` gem has the full library"
      error = NoMethodError.new(message, name, arguments, receiver: self)
      error.set_backtrace(caller)
      raise error
    end

    def respond_to_missing?(_name, _include_private) = false
  end

  include MissingMethods
  extend MissingMethods
  private_constant :MissingMethods, :TYPES
end
