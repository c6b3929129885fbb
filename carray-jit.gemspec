# frozen_string_literal: true

Gem::Specification.new do |spec|
  spec.name = "carray-jit"
  # Read and not loaded, since loading it would define CArray in whatever process evaluates this file.
  spec.version = File.read(File.join(__dir__, "lib/carray/jit/version.rb"))[/VERSION = "(.+)"/, 1]
  spec.authors = ["The carray-jit contributors"]
  spec.license = "MIT"
  spec.summary = "A JIT for numerical Ruby: blocks over arrays run as vectorised, threaded machine code"
  spec.description = "Compiles Ruby blocks over CArray arrays in process, with no C compiler at run time. " \
                     "A kernel gives what the same Ruby loop gives, or is refused."
  spec.required_ruby_version = ">= 3.1"
  spec.requirements = ["Rust 1.95 or later and libclang, to build the extension"]

  spec.files = Dir.glob(%w[{lib,ext}/**/*.rb exe/* sig/**/*.rbs docs/**/* crates/**/* Cargo.{toml,lock} *.md LICENSE],
                        base: __dir__).select { |path| File.file?(File.join(__dir__, path)) }
  spec.bindir = "exe"
  spec.executables = ["carray-jit"]
  spec.extensions = ["ext/carray_jit/extconf.rb"]
end
