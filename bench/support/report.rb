# frozen_string_literal: true

require "etc"

module Bench
  # Prints results as Markdown. A missed target is reported; only a wrong answer fails the run.
  module Report
    UNITS = { "s" => 1.0, "ms" => 1e-3, "µs" => 1e-6, "ns" => 1e-9 }.freeze

    Target = Struct.new(:measure, :figure, :goal, :met)

    @wrong = []

    class << self
      def machine
        processor = File.foreach("/proc/cpuinfo").grep(/^model name/).first if File.exist?("/proc/cpuinfo")
        puts "# carray-jit #{CArray::JIT::VERSION}", ""
        puts "- #{processor&.split(":")&.last&.strip || Etc.uname[:machine]}, #{CArray::JIT.threads} threads"
        puts "- #{RUBY_DESCRIPTION}"
        puts "- A quick run: the answers are checked, and the times mean nothing" if Bench.quick?
      end

      def heading(text) = puts("", "## #{text}")

      def note(text) = puts("", text)

      # The first column is text and the rest are figures; nil is an empty cell.
      def table(header, rows)
        lines = [header, *rows].map { |row| row.map(&:to_s) }
        widths = lines.transpose.map { |column| [column.map(&:size).max, 3].max }
        lines.insert(1, widths.each_with_index.map { |width, k| k.zero? ? "-" * width : "#{"-" * (width - 1)}:" })
        puts
        lines.each do |first, *rest|
          puts "| #{[first.ljust(widths[0]), *rest.zip(widths.drop(1)).map { _1.rjust(_2) }].join(" | ")} |"
        end
      end

      def targets(*targets)
        rows = targets.flatten.compact.map { |t| [t.measure, t.figure, t.goal, t.met ? "yes" : "NO"] }
        table(%w[Measure Figure Target Met], rows) unless rows.empty?
      end

      # `unit` names the method of this module that formats the figure.
      def at_least(measure, figure, floor, unit)
        Target.new(measure, send(unit, figure), "at least #{send(unit, floor)}", figure >= floor)
      end

      def at_most(measure, figure, ceiling, unit)
        Target.new(measure, send(unit, figure), "at most #{send(unit, ceiling)}", figure <= ceiling)
      end

      def time(seconds)
        return unless seconds

        unit, scale = UNITS.find { |_, size| seconds.abs >= size } || UNITS.to_a.last
        "#{digits(seconds / scale)} #{unit}"
      end

      def ratio(value) = value && "#{digits(value)}x"

      def percent(fraction) = format("%.1f%%", fraction * 100)

      def bytes(size) = "#{count((size / 1024.0).round)} KB"

      def count(number) = number.to_s.gsub(/\B(?=(\d{3})+\z)/, ",")

      def check(what, right)
        return if right

        warn "WRONG: #{what}"
        @wrong << what
      end

      # Whether every answer was right.
      def finish
        note(@wrong.empty? ? "Every answer was right." : "Wrong answers: #{@wrong.join("; ")}.")
        @wrong.empty?
      end

      private

      def digits(value) = value.abs >= 99.95 ? count(value.round) : format(value.abs >= 9.995 ? "%.1f" : "%.2f", value)
    end
  end
end
