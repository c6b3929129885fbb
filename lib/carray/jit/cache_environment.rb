# frozen_string_literal: true

require_relative "array_library"
require_relative "version"

class CArray
  module JIT
    # Names the cache's directory for this version, array library and platform, whether or not that library is loaded.
    module CacheEnvironment
      EMBEDDED_VERSION = "3.0.6"

      class << self
        def directory_name = "#{VERSION}-carray#{array_version}-#{RUBY_PLATFORM}"

        def array_version
          return CArray::VERSION if CArray.const_defined?(:VERSION, false)
          return EMBEDDED_VERSION unless ArrayLibrary.gem_installed?

          Gem::Specification.find_all_by_name("carray").map(&:version).max&.to_s || version_on_load_path
        end

        private

        # A copy that RubyGems does not know of tells its version only by being loaded.
        def version_on_load_path
          ArrayLibrary.load
          CArray::VERSION
        rescue LoadError
          "unknown"
        end
      end
    end
  end
end
