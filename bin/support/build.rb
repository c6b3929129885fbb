# frozen_string_literal: true

# Builds the extension for the running Ruby into lib/. With --check, only says by its status whether that is up to date.

require_relative "../../ext/carray_jit/cargo_build"

build = CargoBuild.new
installed = File.join(CargoBuild::ROOT, "lib", CargoBuild::INSTALLED)
stamp = "#{installed}.stamp"
identity = "#{build.profile} #{RbConfig.ruby} #{RUBY_VERSION}"

if ARGV.include?("--check")
  exit 1 unless File.exist?(installed) && File.exist?(stamp) && File.read(stamp) == identity
  sources = Dir.glob(%w[Cargo.{toml,lock} crates/*/{Cargo.toml,build.rs,src/**/*}], base: CargoBuild::ROOT)
  exit(sources.all? { |source| File.mtime(File.join(CargoBuild::ROOT, source)) < File.mtime(stamp) })
end

require "fileutils"

# rb-sys rebuilds when RUBY changes, but cannot tell that the `ruby` on PATH has become another one.
last_built = File.join(build.output_directory, "ruby.stamp")
same_ruby = File.exist?(last_built) && File.read(last_built) == identity
on_path = IO.popen(["ruby", "-e", "print RbConfig.ruby"], &:read) if same_ruby && !ENV.key?("RUBY")
environment = on_path == RbConfig.ruby ? {} : { "RUBY" => RbConfig.ruby }

started = Time.now
warn "carray-jit: building the extension (#{build.profile}); the first time takes a few minutes" unless same_ruby
system(environment, *build.command("--quiet"), out: :err) or abort "carray-jit: the build failed"
File.write(last_built, identity)

# Renamed into place, so that a process that is running or starting never sees half a library.
FileUtils.mkdir_p(File.dirname(installed))
FileUtils.cp(build.library, "#{installed}.#{Process.pid}")
File.rename("#{installed}.#{Process.pid}", installed)
File.write(stamp, identity)
File.utime(started, started, stamp)
