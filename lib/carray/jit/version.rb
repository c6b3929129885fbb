# frozen_string_literal: true

class CArray
  module JIT
    VERSION = "0.2.0"
  end
end
