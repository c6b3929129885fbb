# frozen_string_literal: true

class CArray
  module JIT
    # Chooses what provides CArray: the carray gem if it is installed, and otherwise the embedded array.
    module ArrayLibrary
      OLDEST_GEM = "3.0.1"

      class << self
        # A failed `require` would search every installed gem, which takes longer than loading this one.
        def gem_installed?
          return true if $LOAD_PATH.resolve_feature_path("carray")

          defined?(Gem::Specification) ? Gem::Specification.find_all_by_name("carray").any? : false
        end

        def load
          gem_installed? ? load_gem : require_relative("embedded")
        end

        private

        def load_gem
          version = require_gem
          return if (version.split(".").map(&:to_i) <=> OLDEST_GEM.split(".").map(&:to_i)) >= 0

          raise LoadError, "carray-jit needs the carray gem #{OLDEST_GEM} or later, and #{version} is installed: " \
                           "update it, or remove it to use the embedded array"
        end

        def require_gem
          require "carray"
          CArray::VERSION
        rescue ScriptError, StandardError => e
          raise LoadError, "the carray gem is installed but does not load (#{e.class}: #{e.message}): " \
                           "reinstall it, or remove it to use the embedded array"
        end
      end
    end
  end
end
