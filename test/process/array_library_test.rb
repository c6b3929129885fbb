# frozen_string_literal: true

require "test_helper"

# Which library provides CArray.
class ArrayLibraryTest < Minitest::Test
  REPORT = 'require "carray/jit"; print CArray::VERSION, $LOADED_FEATURES.grep(/jit.embedded/).size'

  # Loads this gem where a gem named carray, with this text, is installed.
  def load_beside(text, script = REPORT)
    Dir.mktmpdir do |home|
      FileUtils.mkdir_p(["#{home}/specifications", "#{home}/gems/carray-3.0.1/lib"])
      File.write("#{home}/specifications/carray-3.0.1.gemspec", Gem::Specification.new("carray", "3.0.1").to_ruby)
      File.write("#{home}/gems/carray-3.0.1/lib/carray.rb", text)
      run_ruby("-w", "-e", script, env: { "GEM_PATH" => home, "GEM_HOME" => home, "RUBYOPT" => nil }).first(2)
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

  # The embedded array plays the oldest gem, which cannot make an array unzeroed and dies if an empty view is exported.
  def test_the_oldest_gem_is_asked_for_its_size_first_and_never_for_empty
    assert_equal "[2.0, 2.0] true", load_beside(<<~RUBY, <<~SCRIPT).join
      require "carray/jit/embedded"
      CArray.send(:remove_const, :VERSION)
      CArray::VERSION = "3.0.1"
      CArray.singleton_class.prepend(Module.new { def empty(*) = raise(TypeError) })
    RUBY
      require "carray/jit"
      x = CArray.double(2)
      asked = false
      x.define_singleton_method(:elements) { (asked = true) && super() }
      print CArray.jit_map(source: "{ x + 2 }", binding: binding).to_a, " ", asked
    SCRIPT
  end

  def test_a_gem_that_is_too_old_is_named
    assert_match(/carray gem 3.0.1 or later, and 2.0.0/, load_beside("class CArray; VERSION = '2.0.0'; end")[1])
  end

  def test_a_gem_that_does_not_load_is_named
    assert_match(/installed but does not load.*carray_ext/, load_beside("require 'carray_ext'")[1])
  end
end
