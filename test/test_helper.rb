# frozen_string_literal: true

require "fileutils"
require "minitest/autorun"
require "open3"
require "tmpdir"

# The suite neither reads nor fills the user's own kernel cache.
ENV["CARRAY_JIT_CACHE"] = Dir.mktmpdir("carray-jit-test").tap do |directory|
  Minitest.after_run { FileUtils.remove_entry(directory) }
end

require "carray/jit"

# What every test may use.
module TestHelper
  ROOT = File.expand_path("..", __dir__)

  # Numbers, nested Arrays or arrays agree in class and in every bit. Any NaN equals any other.
  def assert_same_bits(expected, actual, message = nil)
    assert_equal bits_of(expected), bits_of(actual), message
  end

  # The block is refused with a message that matches. Answers the error.
  def assert_refused(pattern = //, &block)
    assert_raises(CArray::JIT::Unsupported, &block).tap { |error| assert_match pattern, error.message }
  end

  # An array of the given type that holds a nested Array, which may have UNDEF in it.
  def array_of(type, cells)
    shape = []
    row = cells
    while row.is_a?(Array)
      shape << row.size
      row = row.first
    end
    CArray.new(type, shape).tap { |array| cells.flatten.each_with_index { |cell, at| array[at] = cell } }
  end

  def with_threads(count)
    before = CArray::JIT.threads
    CArray::JIT.threads = count
    yield
  ensure
    CArray::JIT.threads = before
  end

  # Runs this Ruby in a new process, on this checkout. Answers its output, its errors and its status.
  def run_ruby(*arguments, env: {}, **options)
    Open3.capture3(env, RbConfig.ruby, "-I", File.join(ROOT, "lib"), *arguments, **options)
  end

  # Runs the text as a script file in a new process, which has to succeed. Answers its output.
  def run_script(text, env: {}, name: "script.rb")
    Dir.mktmpdir do |directory|
      File.binwrite(File.join(directory, name), text)
      output, errors, status = run_ruby("-rcarray/jit", name, env: env, chdir: directory)
      assert_predicate status, :success?, "#{output}#{errors}"
      output
    end
  end

  private

  # A Float's shortest text names its bits, and reads better in a failure than they would.
  def bits_of(value)
    case value
    when CArray then bits_of(value.to_a)
    when Array then value.map { |item| bits_of(item) }
    when Complex then { real: bits_of(value.real), imaginary: bits_of(value.imaginary) }
    when Float then value.inspect
    else value
    end
  end
end

Minitest::Test.include(TestHelper)
