# frozen_string_literal: true

# Loads the test files and directories named, by default all of them. Other arguments are minitest's.

paths = ARGV.take_while { |argument| !argument.start_with?("-") }
ARGV.shift(paths.size)
paths = [File.expand_path("../../test", __dir__)] if paths.empty?
paths.each do |path|
  files = File.directory?(path) ? Dir.glob("**/*_test.rb", base: path).map { |name| File.join(path, name) } : [path]
  files.each { |file| require File.expand_path(file) }
end
