# frozen_string_literal: true

require "json"

module Bench
  # One Python process (worker.py) that takes its turns in the same rounds as the other contestants.
  module Python
    PACKAGES = %w[numba numpy numexpr scipy].freeze

    Twin = Struct.new(:label) do
      def best(seconds) = Python.ask("best", label, seconds)
    end

    class << self
      def available?
        return @available if defined?(@available)

        @available = system(Bench.options[:python], "-c", "import #{PACKAGES.join(", ")}", err: File::NULL)
      end

      def description
        return "`#{Bench.options[:python]}` lacks one of #{PACKAGES.join(", ")}; see `--python`" unless available?

        ask("versions", PACKAGES).map { |package, version| "#{package} #{version}" }.join(", ")
      end

      # The twins of a kernel by label, each checked against the answer.
      def kernel_twins(workload, arrays, answer)
        return {} unless available?

        files = [answer, *arrays].each_with_index.map { |array, k| save(array, "operand-#{k}") }
        ask("load_kernel", workload.family, workload.name, workload.size, *files).to_h do |label, right|
          Report.check("#{workload.name} in #{label}", right)
          [label.to_sym, Twin.new(label)]
        end
      end

      # A Python expression over the float64 arrays a, b and c.
      def expression(text, cells) = Twin.new(ask("load_expression", text, cells))

      def ask(*request)
        @worker ||= IO.popen([Bench.options[:python], "-B", File.join(__dir__, "worker.py")], "r+")
        @worker.puts JSON.generate(request)
        JSON.parse(@worker.gets || abort("Python stopped while answering #{request.first(3)}"))
      end

      def stop = @worker&.close

      private

      def save(array, name)
        path = File.join(Bench.scratch, name)
        File.binwrite(path, array.dump_binary)
        [path, array.data_type, array.shape]
      end
    end
  end
end
