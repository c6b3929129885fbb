# frozen_string_literal: true

# The project's benchmarks; README.md in this directory describes them.
require "carray/jit"
require "optparse"
require "tmpdir"

module Bench
  SECTIONS = %w[kernels sizes calls cache views ordinary arrays].freeze

  class << self
    attr_reader :options, :scratch

    def quick? = options.fetch(:quick, false)

    def chosen?(name) = !options.key?(:only) || options[:only].include?(name.to_s)

    def main(arguments)
      sections = parse(arguments)
      Dir.mktmpdir("carray-jit-bench") do |directory|
        @scratch = directory
        ENV.delete("CARRAY_JIT_NO_CACHE")
        Report.machine
        sections.each { |name| run_section(name) }
      ensure
        Python.stop
      end
      Report.finish
    end

    private

    def parse(arguments)
      @options = { python: "python3" }
      parser = OptionParser.new("usage: bench/run.rb [#{SECTIONS.join("|")} ...] [options]")
      parser.on("--only NAMES", Array, "only these kernels or programs, separated by commas")
      parser.on("--python PATH", "a Python with numba, numpy, numexpr and scipy (default: python3)")
      parser.on("--chart FILE", "write the kernels section as an SVG bar chart")
      parser.on("--quick", "small sizes and one short round: checks the answers, and the times mean nothing")
      sections = parser.parse(arguments, into: options)
      unknown = sections - SECTIONS
      abort "no such section: #{unknown.join(", ")}\n#{parser}" unless unknown.empty?
      sections.empty? ? SECTIONS : sections
    rescue OptionParser::ParseError => e
      abort "#{e.message}\n#{parser}"
    end

    # Each section starts with an empty cache of its own, so a first call is a compile.
    def run_section(name)
      ENV["CARRAY_JIT_CACHE"] = File.join(scratch, "#{name}-cache")
      CArray::JIT.clear_registry
      require_relative "sections/#{name}"
      Report.heading(name.capitalize)
      const_get(name.capitalize).run
    end
  end
end

Dir[File.join(__dir__, "support/*.rb")].each { |path| require path }
$stdout.sync = true
exit Bench.main(ARGV)
