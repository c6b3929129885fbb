# frozen_string_literal: true

require "test_helper"

# Which library provides CArray.
class ArrayLibraryTest < Minitest::Test
  REPORT = 'require "carray/jit"; print CArray::VERSION, $LOADED_FEATURES.grep(/jit.embedded/).size'

  # Loads this gem where a gem named carray, with this text, is installed.
  def load_beside(text)
    Dir.mktmpdir do |home|
      FileUtils.mkdir_p(["#{home}/specifications", "#{home}/gems/carray-3.0.1/lib"])
      File.write("#{home}/specifications/carray-3.0.1.gemspec", Gem::Specification.new("carray", "3.0.1").to_ruby)
      File.write("#{home}/gems/carray-3.0.1/lib/carray.rb", text)
      run_ruby("-w", "-e", REPORT, env: { "GEM_PATH" => home, "GEM_HOME" => home, "RUBYOPT" => nil }).first(2)
    end
  end

  def test_an_installed_gem_is_used_and_its_stubs_are_replaced_quietly
    assert_equal ["3.0.10", ""], load_beside(<<~RUBY)
      UNDEF = Object.new
      class CArray
        VERSION = "3.0.1"
        class << self
          attr_accessor :expression_evaluator
          def jit_for = nil
        end
      end
    RUBY
  end

  def test_a_gem_that_is_too_old_is_named
    assert_match(/carray gem 3.0.1 or later, and 2.0.0/, load_beside("class CArray; VERSION = '2.0.0'; end")[1])
  end

  def test_a_gem_that_does_not_load_is_named
    assert_match(/installed but does not load.*carray_ext/, load_beside("require 'carray_ext'")[1])
  end
end
