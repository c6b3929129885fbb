# frozen_string_literal: true

require "rbconfig"

# How cargo builds the extension for the running Ruby, for a checkout and for `gem install` alike.
class CargoBuild
  ROOT = File.expand_path("../..", __dir__)
  MACOS = RUBY_PLATFORM.include?("darwin")

  # Where the extension goes, under a directory of the load path.
  INSTALLED = "carray/jit/#{RUBY_VERSION[/\d+\.\d+/]}/carray_jit_ext.#{RbConfig::CONFIG["DLEXT"]}".freeze

  attr_reader :profile

  def initialize(profile = ENV.fetch("CARRAY_JIT_PROFILE", "release"))
    @profile = profile
  end

  def target_directory = File.expand_path(ENV.fetch("CARGO_TARGET_DIR", File.join(ROOT, "target")))

  def output_directory = File.join(target_directory, profile == "dev" ? "debug" : profile)

  def library = File.join(output_directory, "libcarray_jit_ext.#{MACOS ? "dylib" : "so"}")

  def command(*options)
    ["cargo", "rustc", *options, "--lib", "--package", "carray-jit-ruby", "--profile", profile,
     "--manifest-path", File.join(ROOT, "Cargo.toml"), "--target-dir", target_directory,
     *(%w[-- -C link-arg=-Wl,-undefined,dynamic_lookup] if MACOS)]
  end
end
