# frozen_string_literal: true

require "test_helper"
require "manual"

# Installs the gem in each of the three ways, away from the checkout, and runs it. Since that compiles the crates
# again, it is not part of the ordinary suite: run it with `rake test:packaging`.
class InstallTest < Minitest::Test
  def setup
    @directory = File.realpath(Dir.mktmpdir("carray-jit-packaging"))
    @gems = File.join(@directory, "gems")
    File.write(File.join(@directory, "example.rb"), Manual.checked(Manual.examples("README.md").values.first))
    @environment = {
      "RUBYLIB" => nil, "RUBYOPT" => nil, "GEM_HOME" => @gems, "PKG" => @directory, "RUBIES" => RbConfig.ruby,
      "CARGO_TARGET_DIR" => File.expand_path(ENV.fetch("CARGO_TARGET_DIR", "target"), ROOT)
    }
  end

  def teardown = FileUtils.remove_entry(@directory)

  def test_the_source_gem_builds_when_installed
    rake "gem"
    install
    assert_it_runs [], File.join(@gems, "bin/carray-jit")
  end

  def test_the_precompiled_gem_installs_and_runs_with_no_compiler
    rake "gem:native"
    @environment["PATH"] = File.join(@directory, "nothing")
    install
    assert_it_runs [], File.join(@gems, "bin/carray-jit")
  end

  def test_bundler_installs_from_git
    File.write(File.join(@directory, "Gemfile"), "gem 'carray-jit', git: #{repository.dump}\n")
    ruby "-rbundler/friendly_errors", "-rbundler", "-rbundler/cli", "-e", "Bundler::CLI.start(ARGV)", "install"
    assert_it_runs ["-rbundler/setup"], "-e", "load Gem.bin_path('carray-jit', 'carray-jit')", "--"
  end

  private

  def command(*words, chdir: @directory)
    output, status = Open3.capture2e(@environment, *words, chdir: chdir)
    assert_predicate status, :success?, "#{words.join(" ")}\n#{output}"
    output
  end

  def ruby(...) = command(RbConfig.ruby, ...)

  def rake(task) = ruby("-rrake", "-e", "Rake.application.run", task, chdir: ROOT)

  def install
    ruby "-rrubygems/gem_runner", "-e", "Gem::GemRunner.new.run(ARGV)", "install", "--local", "--no-document",
         "--install-dir", @gems, *Dir[File.join(@directory, "*.gem")]
  end

  # A repository of the working tree, so that what is not yet committed is tested too.
  def repository
    File.join(@directory, "repository").tap do |path|
      [*Gem::Specification.load(File.join(ROOT, "carray-jit.gemspec")).files, "carray-jit.gemspec"].each do |file|
        FileUtils.mkdir_p(File.dirname(File.join(path, file)))
        FileUtils.cp(File.join(ROOT, file), File.join(path, file), preserve: true)
      end
      [%w[init -q], %w[add .], %w[-c user.name=test -c user.email=test@example.invalid commit -qm tree]].each do |words|
        command("git", *words, chdir: path)
      end
    end
  end

  def assert_it_runs(options, *executable)
    ruby(*options, "-rcarray/jit", "example.rb")
    loaded = ruby(*options, "-rcarray/jit", "-e", "puts $LOADED_FEATURES.grep(/carray_jit_ext/)")
    assert_operator loaded, :start_with?, @gems
    assert_equal CArray::JIT::VERSION, ruby(*options, *executable, "--version").chomp
    assert_match(/kernels/, ruby(*options, *executable, "status"))
  end
end
