# frozen_string_literal: true

module Bench
  # The first kernel of a new process: with the disk cache off, full but without that kernel, and holding it.
  module Cache
    module_function

    def run
      entries = Bench.quick? ? 20 : 2000
      fill(entries)
      rounds = Array.new(FreshProcess.repeats) do |k|
        [{ "CARRAY_JIT_NO_CACHE" => "1" }, {}, {}].map { |environment| FreshProcess.first_kernel(k, environment) }
      end
      off, cold, warm = rounds.transpose.map { |times| Timing.median(times) }
      Report.table(["First call, #{Report.count(entries)} entries present", "Time"],
                   { "Cache off" => off, "Cold" => cold, "Warm" => warm }.map { |name, t| [name, Report.time(t)] })
      Report.targets(Report.at_least("A warm call against a compile", off / warm, 1.0, :ratio),
                     Report.at_most("What a cold cache adds", cold - off, 1e-3, :time))
    end

    def fill(entries)
      out = Cells.zeros(:int64, 1)
      entries.times { |k| CArray.jit_for(1, source: "{ |i| out[i] = #{k} }", binding:) }
      Report.check("the cache holds #{entries} kernels", CArray::JIT.cache_entry_count == entries)
    end
  end
end
