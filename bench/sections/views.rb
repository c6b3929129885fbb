# frozen_string_literal: true

module Bench
  # A gather view has no strides, so its cells are copied in and out. That must cost only the cells in use.
  module Views
    # Linux resets a process's peak resident size when 5 is written to clear_refs.
    SCRATCH = <<~'RUBY'
      require "carray/jit"
      def peak = File.read("/proc/self/status")[/^VmHWM:\s*(\d+)/, 1].to_i * 1024
      def double(view, out) = CArray.jit_each { out = view * 2.0 }

      small, large = [100_000, Integer(ENV.fetch("CELLS"))].map do |n|
        [CArray.double(n).seq![CArray.int64(n).seq!(n - 1, -1)], CArray.double(n).fill(1.0)]
      end
      double(*small)
      GC.start
      File.write("/proc/self/clear_refs", "5")
      before = peak
      double(*large)
      print peak - before
      exit(large.last[0] == 2.0 * large.first[0])
    RUBY

    module_function

    def run
      cells = Bench.quick? ? 400_000 : 4_000_000
      views = { "#{Report.count(cells)}-cell gather view" => gather(cells), "100-cell gather view" => gather(100),
                "Plain array" => Cells.doubles(100) }
      times = Timing.race(views.transform_values { |view| checked_update(view) })
      Report.table(["Updating a hundred cells of", "Time"], times.map { |name, time| [name, Report.time(time)] })
      large, small = times.values
      Report.targets(Report.at_most("The large view over the small one", large / small, 2.0, :ratio), scratch(cells))
    end

    def gather(n) = Cells.doubles(n)[CArray.int64(n).seq!(n - 1, -1)]

    def checked_update(view)
      update = -> { CArray.jit_for(100) { |i| view[i] += 1.0 } }
      expected = Array.new(100) { |i| view[i] + 1.0 }
      update.call
      Report.check("an update through a view", Cells.same?(view[0...100], expected))
      update
    end

    def scratch(cells)
      return unless File.writable?("/proc/self/clear_refs")

      held = FreshProcess.figure(SCRATCH, "CELLS" => cells.to_s)
      Report.at_most("Memory that `jit_each` over the whole view takes", held, 1024 * 1024, :bytes)
    end
  end
end
