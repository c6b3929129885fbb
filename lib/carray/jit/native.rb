# frozen_string_literal: true

require_relative "errors"
require_relative "version"

unless RUBY_ENGINE == "ruby" && RUBY_PLATFORM.match?(/\A(x86_64|aarch64|arm64|universal\.\w+)-(linux|darwin)/)
  raise LoadError, "carray-jit needs CRuby on Linux or macOS, on x86_64 or aarch64; " \
                   "this is #{RUBY_ENGINE} on #{RUBY_PLATFORM}"
end

# An extension built for one Ruby would load in another and misbehave, so each version has its own.
extension = "carray/jit/#{RUBY_VERSION[/\d+\.\d+/]}/carray_jit_ext"
begin
  require extension
rescue LoadError => e
  raise unless e.path == extension

  raise LoadError, "carray-jit's extension is not built for Ruby #{RUBY_VERSION}: " \
                   "reinstall the gem, or run bin/build in a checkout"
end
