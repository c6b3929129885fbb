# frozen_string_literal: true

require "optparse"
require_relative "cache"

class CArray
  module JIT
    # The carray-jit command, which looks after the disk cache. It loads no array library.
    class Command
      USAGE = <<~TEXT
        Usage: carray-jit [COMMAND]

          status         where the cache is and how big it is (the default)
          list           the kernels cached for this environment, newest first
          show PREFIX    the C view of one kernel, by the start of its name
          clear          remove this environment's kernels
          clear --all    remove every environment's kernels

          -v, --version
          -h, --help
      TEXT

      # How many arguments each command takes.
      COMMANDS = { "status" => 0, "list" => 0, "show" => 1, "clear" => 0 }.freeze
      UNITS = %w[KB MB GB].freeze

      def initialize(out = $stdout, err = $stderr)
        @out = out
        @err = err
      end

      # Answers the exit status.
      def run(arguments)
        options = {}
        command, *rest = parser.parse(arguments, into: options)
        return say(USAGE) if options[:help]
        return say(VERSION) if options[:version]

        dispatch(command || "status", rest, options.fetch(:all, false))
      rescue OptionParser::ParseError, Error, IOError => e
        complain("carray-jit: #{e.message}")
      end

      private

      def parser
        OptionParser.new do |parser|
          parser.on("-h", "--help")
          parser.on("-v", "--version")
          parser.on("--all")
        end
      end

      def dispatch(command, arguments, all)
        count = COMMANDS.fetch(command) { return complain(USAGE) }
        raise Error, "unexpected argument: #{arguments[count]}" if arguments.size > count
        raise Error, "--all goes only with clear" if all && command != "clear"

        say(command == "clear" ? clear(all) : send(command, *arguments))
      end

      def say(text)
        @out.puts(text)
        0
      end

      def complain(text)
        @err.puts(text)
        1
      end

      def environment = Native::Cache.environment

      def status
        rows = {
          root: Native::Cache.root ? JIT.cache_root : "none (the cache is off)", environment: environment,
          kernels: JIT.cache_entry_count, size: size(JIT.cache_byte_size), limit: kernels(Native::Cache.limit),
          arrays: array_library
        }
        others = Native::Cache.other_environments.map { |name| describe_environment(name) }
        rows.map { |label, value| "#{label.to_s.ljust(12)} #{value}" } +
          (others.empty? ? [] : ["", "other environments:", *others])
      end

      def array_library
        ArrayLibrary.gem_installed? ? "the carray gem #{CacheEnvironment.array_version}" : "the embedded array"
      end

      def describe_environment(name)
        entries = Native::Cache.entries(name)
        used = Time.at(entries.map(&:last).max || 0)
        "  #{printable(name)}  #{size(entries.sum { |_, bytes| bytes })}  last used #{used.strftime("%F")}"
      end

      def list
        lines = Native::Cache.records.map do |(name, bytes, used), (place, _)|
          [name[0, 12], size(bytes), Time.at(used).strftime("%F %R"), printable(place || "(damaged)")].join("  ")
        end
        lines.empty? ? "no kernels cached for #{environment}" : lines
      end

      def show(prefix = "")
        raise Error, "show needs the start of a kernel's name, as list prints it" if prefix.empty?

        found = Native::Cache.records.select { |(name, _), _| name.start_with?(prefix) }
        raise Error, "#{prefix} matches #{found.empty? ? "no kernel" : kernels(found.size)}" unless found.size == 1

        found.dig(0, 1, 1) or raise Error, "the entry for #{prefix} is damaged, and will be compiled again"
      end

      def clear(everything)
        removed = JIT.clear_cache(everything: everything)
        "removed #{kernels(removed)} from #{everything ? "every environment" : environment}"
      end

      def kernels(count) = "#{count} kernel#{"s" unless count == 1}"

      def size(bytes)
        return "#{bytes} B" if bytes < 1024

        power = ((bytes.bit_length - 1) / 10).clamp(1, UNITS.size)
        format("%<count>.1f %<unit>s", count: bytes.fdiv(1024**power), unit: UNITS[power - 1])
      end

      # A file's name may hold line ends and a terminal's escapes.
      def printable(text) = text.gsub(/[[:cntrl:]]/) { |character| character.dump[1..-2] }
    end
  end
end
