# frozen_string_literal: true

# The Ruby examples in README.md and docs/.
module Manual
  ROOT = File.expand_path("..", __dir__)

  # Hashes print as Ruby 3.4 prints them, whichever Ruby runs.
  CHECK = <<~'RUBY'.tr("\n", ";")
    def self.manual_shows(text, value)
      shown = value.inspect.gsub(/:(\w+)=>/, '\1: ').gsub(/(?<! )=>(?! )/, " => ")
      abort "the manual says #{text}, and the value is #{shown}" unless [shown, value.inspect].include?(text)
      value
    end
  RUBY

  module_function

  def pages = Dir.glob(%w[README.md docs/**/*.md], base: ROOT)

  # The text of each example, by the number of its first line.
  def examples(page)
    text = File.read(File.join(ROOT, page), encoding: "UTF-8")
    text.to_enum(:scan, /^```ruby\n(.*?)^```$/m).to_h do
      [Regexp.last_match.pre_match.count("\n") + 2, Regexp.last_match(1)]
    end
  end

  # A script that runs the example and fails where a line that ends in `#=> value` has another value.
  def checked(example)
    CHECK + example.gsub(/^( *)(\S.*?) *#=> (.+)$/) do
      indent, code, value = Regexp.last_match.captures
      check = "TOPLEVEL_BINDING.receiver.manual_shows(#{value.dump}, "
      indent + (code.match?(/\A(end\b|[})\]])/) ? "#{code}.then { |value| #{check}value) }" : "#{check}(#{code}))")
    end
  end
end
