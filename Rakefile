# frozen_string_literal: true

require "rubygems/package"

ROOT = __dir__

def bin(name) = File.join(ROOT, "bin", name)

def gemspec = Gem::Specification.load(File.join(ROOT, "carray-jit.gemspec")).dup

# The Rubies that RUBIES names, separated as PATH is; by default the one that runs rake.
def rubies = ENV.fetch("RUBIES", RbConfig.ruby).split(File::PATH_SEPARATOR)

def package(spec)
  path = File.join(ENV.fetch("PKG", File.join(ROOT, "pkg")), spec.file_name)
  mkdir_p File.dirname(path)
  Dir.chdir(ROOT) { Gem::Package.build(spec, false, false, path) }
end

ENV["RUBY"] ||= RbConfig.ruby

task default: :test

desc "Build the extension into lib/"
task(:compile) { sh bin("build") }

desc "Run the Rust and Ruby suites"
task(:test) { sh bin("test") }

namespace :test do
  desc "Run the Ruby suite on each of RUBIES=path:path"
  task(:rubies) { rubies.each { |ruby| sh({ "RUBY" => ruby }, bin("test"), File.join(ROOT, "test")) } }

  desc "Use the gems and the crate from outside the checkout"
  task(:packaging) { sh bin("test"), *Dir[File.join(ROOT, "test/packaging/*.rb")] }

  desc "Compile 50,000 kernels in one process, and see memory level off"
  task(:soak) { sh bin("test"), File.join(ROOT, "test/process/soak.rb") }
end

desc "Run every example"
task :examples do
  examples = Dir.glob("examples/**/*.rb", base: ROOT).grep_v(%r{/support(/|\.rb)})
  examples.each { |path| sh bin("run"), File.join(ROOT, path) }
end

desc "Run the benchmarks"
task(:benchmark) { sh bin("run"), File.join(ROOT, "bench/run.rb") }

desc "Check formatting, lints and signatures"
task(:lint) { sh bin("lint") }

desc "Build the source gem into pkg/"
task(:gem) { package(gemspec) }

namespace :gem do
  desc "Build a gem for this platform into pkg/, precompiled for each of RUBIES=path:path"
  task :native do
    versions = rubies.map do |ruby|
      sh({ "RUBY" => ruby }, bin("build"))
      Gem::Version.new(IO.popen([ruby, "-e", "print RUBY_VERSION[/\\d+\\.\\d+/]"], &:read))
    end
    spec = gemspec
    spec.platform = Gem::Platform.local
    spec.required_ruby_version = [">= #{versions.min}", "< #{Gem::Version.new("#{versions.max}.0").bump}.dev"]
    spec.requirements = []
    spec.extensions = []
    spec.files = spec.files.grep_v(%r{\A(crates/|ext/|Cargo\.)}) +
                 versions.map { |version| "lib/carray/jit/#{version}/carray_jit_ext.#{RbConfig::CONFIG["DLEXT"]}" }
    package(spec)
  end
end
