# frozen_string_literal: true

Dir[File.expand_path("../kernels/*.rb", __dir__)].each { |path| require path }

module Bench
  # Each kernel of bench/kernels beside its twins.
  module Kernels
    RIVALS = { ruby: "Ruby", c: "C", numba: "Numba", numpy: "NumPy", lapack: "LAPACK" }.freeze

    Result = Struct.new(:workload, :compiling, :times) do
      def name = workload.name

      def against(rival, ours = :jit) = times[rival] && (times[rival] / times[ours])
    end

    module_function

    def run
      workloads = Workload::ALL.select { |workload| Bench.chosen?(workload.name) }
      return Report.note("No kernel has that name: #{Workload::ALL.map(&:name).join(", ")}.") if workloads.empty?

      Report.note("C: #{CTwins.description}. Python: #{Python.description}.")
      Report.note("Each ratio is how many times as fast the kernel ran. Compiling is a first call less a later one.")
      results = workloads.map { |workload| measure(workload).tap { GC.start } }
      table(results)
      Report.targets(targets(results))
      File.write(Bench.options[:chart], chart(results).to_s) if Bench.options[:chart]
    end

    def measure(workload)
      arrays = workload.make_arrays.call(*workload.size)
      c_twin, python_twins, expected = twins(workload, arrays)
      kernel = -> { workload.kernel.call(*arrays, *workload.size) }
      result = nil
      first = Timing.once { result = kernel.call }
      Report.check("#{workload.name} against C", Cells.same?(answer(result, arrays), expected, workload.tolerance))
      # C's turn comes last, so that Python's threads have stopped spinning before the kernel's next one.
      times = Timing.race({ jit: kernel, one_thread: Timing::Threads.new(1, kernel), **python_twins, c: c_twin })
      times[:numba] = times.slice(:numba_serial, :numba_parallel).values.min
      times[:ruby] = plain_ruby(workload)
      Result.new(workload, [first - times[:jit], 0.0].max, times)
    end

    def twins(workload, arrays)
      copies = Cells.unmasked_copies(arrays)
      c_twin = CTwins.bind(workload.name, copies, workload.size)
      c_twin.call
      [c_twin, Python.kernel_twins(workload, Cells.unmasked_copies(arrays), copies.first), copies.first]
    end

    # Over Ruby's own Arrays, which it indexes faster than a CArray, and at the small size.
    def plain_ruby(workload)
      arrays = workload.make_arrays.call(*workload.small)
      plain = arrays.map(&:to_a)
      twin = -> { workload.ruby_twin.call(*plain, *workload.small) }
      twin.call
      ours = answer(workload.kernel.call(*arrays, *workload.small), arrays)
      Report.check("#{workload.name} against Ruby", Cells.same?(ours, plain.first, workload.ruby_tolerance))
      Timing.race({ ruby: twin }, turn: 0.03)[:ruby] * workload.scale
    end

    def answer(result, arrays)
      array = result.is_a?(CArray) ? result : arrays.first
      array.has_mask? ? array.value : array
    end

    def table(results)
      columns = [[:ruby], [:c], %i[c one_thread], [:numba], [:numpy], [:lapack]]
      columns.select! { |column| mean(results, *column) }
      header = columns.map { |rival, ours| "vs #{RIVALS[rival]}#{", 1 thread" if ours}" }
      rows = results.map do |result|
        [result.name, "`#{result.workload.entry}`", Report.time(result.times[:jit]), Report.time(result.compiling),
         *columns.map { |column| Report.ratio(result.against(*column)) }]
      end
      means = ["**geometric mean**", nil, nil, nil, *columns.map { |column| Report.ratio(mean(results, *column)) }]
      Report.table(["Kernel", "Entry point", "Time", "Compiling", *header], [*rows, means])
    end

    def mean(results, *column)
      ratios = results.filter_map { |result| result.against(*column) }
      Timing.geometric_mean(ratios) unless ratios.empty?
    end

    def targets(results)
      recursive, loops = results.partition { |result| result.name == :recursion }
      singled = results.select { |result| %i[median monte_carlo].include?(result.name) }
      worst = loops.min_by { |result| result.against(:c) }
      numba = mean(results, :numba)
      compiling = results.map(&:compiling)
      [Report.at_least("Against C, geometric mean", mean(results, :c), 4.0, :ratio),
       Report.at_least("The same on one thread", mean(results, :c, :one_thread), 2.2, :ratio),
       worst && Report.at_least("The worst loop against C (#{worst.name})", worst.against(:c), 0.95, :ratio),
       recursive.map { |result| Report.at_least("recursion against C", result.against(:c), 0.6, :ratio) },
       singled.map { |result| Report.at_least("#{result.name} against C", result.against(:c), 1.0, :ratio) },
       numba && Report.at_least("Against the better of serial and parallel Numba", numba, 1.4, :ratio),
       Report.at_most("Compiling, median", Timing.median(compiling), 3e-3, :time),
       Report.at_most("Compiling, longest", compiling.max, 0.015, :time)]
    end

    def chart(results)
      series = { "carray-jit" => :jit, "Numba" => :numba, "NumPy" => :numpy }
      rows = results.to_h do |result|
        [result.name, series.transform_values { |key| result.times[key] && result.against(:c, key) }.compact]
      end
      Chart.new(rows)
    end
  end
end
