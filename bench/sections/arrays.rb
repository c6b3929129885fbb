# frozen_string_literal: true

module Bench
  # The array library's own operations beside NumPy's. Every one makes a new result, on both sides.
  module Arrays
    FLOORS = { 100 => 0.5, 1_000_000 => 1.0 }.freeze

    OPERATIONS = {
      "a + b" => [proc { |a, b| a + b }, "a + b"],
      "a.sum" => [proc { |a, _| a.sum }, "a.sum()"],
      "a.copy" => [proc { |a, _| a.copy }, "a.copy()"],
      "fuse { a + b * c }" => [proc { |a, b, c| CArray.fuse { a + b * c }.to_ca }, "numexpr.evaluate('a + b * c')"]
    }.freeze

    module_function

    def run
      Report.note("Python: #{Python.description}.")
      results = FLOORS.keys.product(OPERATIONS.keys).map do |cells, name|
        ["`#{name}`, #{Report.count(cells)} cells", measure(cells, *OPERATIONS[name]), FLOORS[cells]]
      end
      Report.table(["Operation", "CArray", "NumPy or numexpr"],
                   results.map { |name, times| [name, Report.time(times[:ours]), Report.time(times[:python])] })
      Report.targets(results.map do |name, times, floor|
        times[:python] && Report.at_least(name, times[:python] / times[:ours], floor, :ratio)
      end)
    end

    def measure(cells, operation, python)
      a, b, c = Array.new(3) { Cells.doubles(cells) }
      contestants = { ours: -> { operation.call(a, b, c) } }
      contestants[:python] = Python.expression(python, cells) if Python.available?
      Timing.race(contestants, turn: 0.15)
    end
  end
end
