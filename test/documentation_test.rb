# frozen_string_literal: true

require "test_helper"
require_relative "manual"

# Every Ruby example in the manual runs by itself, and gives what its `#=>` comments say.
class DocumentationTest < Minitest::Test
  Manual.pages.each do |page|
    Manual.examples(page).each do |line, text|
      define_method(:"test_#{page}:#{line}") { run_script(Manual.checked(text), name: "example.rb") }
    end
  end

  def test_an_example_with_a_wrong_value_fails
    assert_raises(Minitest::Assertion) { run_script(Manual.checked("x = 1 + 1 #=> 3\n")) }
    assert_equal "2", run_script(Manual.checked("x = 1 + 1 #=> 2\nprint x\n"))
  end
end
