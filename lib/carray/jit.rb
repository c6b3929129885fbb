# frozen_string_literal: true

require_relative "jit/array_library"

CArray::JIT::ArrayLibrary.load
require_relative "jit/entry_points"
require_relative "jit/cache"
require_relative "jit/evaluator"
