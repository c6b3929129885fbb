# frozen_string_literal: true

require "test_helper"

# Gives each test a cache of its own, for this process and for those that it starts.
module CacheHelper
  VARIABLES = %w[CARRAY_JIT_CACHE CARRAY_JIT_NO_CACHE CARRAY_JIT_CACHE_LIMIT CARRAY_JIT_CACHE_MAX_AGE_DAYS
                 CARRAY_JIT_DUMP XDG_CACHE_HOME HOME].freeze

  def setup
    @saved = VARIABLES.to_h { |name| [name, ENV.fetch(name, nil)] }
    @directory = File.realpath(Dir.mktmpdir("carray-jit-cache"))
    @root = File.join(@directory, "root")
    ENV.update(VARIABLES.grep(/CARRAY/).to_h { |name| [name, nil] }.merge("CARRAY_JIT_CACHE" => @root))
  end

  def teardown
    ENV.update(@saved)
    CArray::JIT.cache_root = nil
    FileUtils.remove_entry(@directory)
  end

  # Runs a kernel that this process has not got in memory, checks its answer, and says whether it was compiled.
  def compiles?(addend)
    CArray::JIT.clear_registry
    cells = CArray.int64(3).seq!
    kernel = CArray.jit_each(source: "{ cells = cells + #{addend} }", binding: binding)
    assert_equal [addend, addend + 1, addend + 2], cells.to_a
    kernel.compiled
  end

  def entries(directory = CArray::JIT.cache_directory) = Dir[File.join(directory, "*.carray-jit")]

  # A copy of this environment under another name, last used some days ago.
  def plant_environment(name, days:)
    File.join(@root, name).tap do |path|
      FileUtils.cp_r(CArray::JIT.cache_directory, path)
      FileUtils.touch(entries(path), mtime: Time.now - (days * 86_400))
    end
  end
end
