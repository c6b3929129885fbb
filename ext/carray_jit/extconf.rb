# frozen_string_literal: true

# Writes a Makefile that hands the build to cargo. mkmf is not used, since it needs the C compiler that built Ruby.

require "shellwords"
require_relative "cargo_build"

unless system("cargo", "--version", out: File::NULL)
  abort "carray-jit is built with Rust 1.95 or later (https://rustup.rs) and libclang, and `cargo` is not on PATH"
end

build = CargoBuild.new
recipe = ->(*words) { words.shelljoin.gsub("$", "$$") }
installed = "$(sitearchdir)/#{CargoBuild::INSTALLED}"

# RubyGems before 3.4 does not pass sitearchdir to make, and sets it in RbConfig instead.
File.write("Makefile", <<~MAKEFILE)
  sitearchdir = #{RbConfig::CONFIG["sitearchdir"]}

  all:
  \t#{recipe.call("env", "RUBY=#{RbConfig.ruby}", *build.command("--locked"))}

  install:
  \tmkdir -p "#{File.dirname(installed)}"
  \tcp #{recipe.call(build.library)} "#{installed}"
  \t#{recipe.call("rm", "-rf", build.target_directory) unless ENV.key?("CARGO_TARGET_DIR")}

  clean:
MAKEFILE
