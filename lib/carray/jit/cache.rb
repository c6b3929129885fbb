# frozen_string_literal: true

require_relative "cache_environment"
require_relative "native"

class CArray
  # The disk cache, which keeps machine code from one process to the next.
  module JIT
    Native::Cache.environment = CacheEnvironment.directory_name

    class << self
      # With the cache off, this is a temporary path at which nothing is ever written.
      def cache_root
        root = Native::Cache.root
        return root.force_encoding("filesystem") if root

        require "tmpdir"
        File.join(Dir.tmpdir, "carray-jit-#{Process.pid}")
      end

      # Takes nil for the default. CARRAY_JIT_CACHE and CARRAY_JIT_NO_CACHE come first.
      def cache_root=(path)
        Native::Cache.root = path && File.expand_path(path)
      end

      def cache_directory = File.join(cache_root, Native::Cache.environment)

      def cache_entry_count = Native::Cache.entries(Native::Cache.environment).size

      def cache_byte_size = Native::Cache.entries(Native::Cache.environment).sum { |_, bytes| bytes }

      # The directories of other versions and platforms.
      def stale_cache_environments = Native::Cache.other_environments.map { |name| File.join(cache_root, name) }

      # Answers how many kernels it removed. Those already loaded keep working.
      def clear_cache(everything: false)
        others = everything ? Native::Cache.other_environments : []
        [Native::Cache.environment, *others].sum { |name| Native::Cache.clear(name) }
      end
    end
  end
end
