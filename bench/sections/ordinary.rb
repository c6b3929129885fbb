# frozen_string_literal: true

Dir[File.expand_path("../ordinary/*.rb", __dir__)].each { |path| require path }

module Bench
  # Programs written with classes, helper methods and Enumerable, beside twins with everything spelled out in place.
  # A program's `ordinary` and `spelled_out` each fill and return the array that they are given.
  module Ordinary
    # The most that the ordinary spelling may cost.
    PROGRAMS = { options: [Options, 0.1], pendulums: [Pendulums, 0.1], clusters: [Clusters, 0.1],
                 reaction: [Reaction, 0.1], alignment: [Alignment, 0.1], smoothstep: [Smoothstep, 0.05] }.freeze

    module_function

    def run
      results = PROGRAMS.select { |name, _| Bench.chosen?(name) }
                        .map { |name, (program, allowed)| [name, measure(name, program), allowed] }
      Report.table(["Program", "Ordinary Ruby", "Spelled out"],
                   results.map { |name, times| [name, *times.values.map { Report.time(_1) }] })
      costs = results.map do |name, times, allowed|
        Report.at_most("#{name}: what the ordinary spelling costs", times[:ordinary] / times[:spelled_out] - 1, allowed,
                       :percent)
      end
      Report.targets(costs, dot_product)
    end

    def measure(name, program)
      instance = program.new(Bench.quick? ? program::SIZE / 10 : program::SIZE)
      out = instance.blank
      Report.check(name, Cells.same?(instance.ordinary(out), instance.spelled_out(instance.blank)))
      Timing.race({ ordinary: -> { instance.ordinary(out) }, spelled_out: -> { instance.spelled_out(out) } })
    end

    def dot_product
      x, y = Array.new(2) { Cells.doubles(1_000_000) }
      total = 0.0
      explanation = CArray.jit_for(x.size) { |i| total += x[i] * y[i] }.explain
      used = { "lanes" => /\d+ lanes/, "threads" => /threaded/ }.select { |_, sign| explanation.match?(sign) }.keys
      Report::Target.new("A dot product into a caller's variable uses", used.join(" and "), "lanes and threads",
                         used.size == 2)
    end
  end
end
