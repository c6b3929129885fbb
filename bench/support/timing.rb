# frozen_string_literal: true

module Bench
  # Contestants take turns, round after round, and each keeps its best time. Whatever else the machine does can
  # only add time, and taking turns gives every contestant the same chance of a quiet moment.
  module Timing
    ROUNDS = 3
    # Calls are timed in batches at least this long, so that reading the clock does not count.
    BATCH_SECONDS = 1e-4

    # A piece of work to be timed with the JIT limited to some number of threads.
    Threads = Struct.new(:limit, :work) do
      def best(seconds)
        before = CArray::JIT.threads
        CArray::JIT.threads = limit
        Timing.best(work, seconds)
      ensure
        CArray::JIT.threads = before
      end
    end

    module_function

    # Seconds for one call of each contestant, by name. A contestant is a Proc, or answers `best(seconds)`.
    def race(contestants, turn: 0.1)
      rounds, turn = Bench.quick? ? [1, 0.001] : [ROUNDS, turn]
      times = Array.new(rounds) do
        contestants.values.map { |entry| entry.is_a?(Proc) ? best(entry, turn) : entry.best(turn) }
      end
      contestants.keys.zip(times.transpose.map(&:min)).to_h
    end

    def best(work, seconds)
      deadline = now + seconds
      work.call # It may have to compile.
      calls = 1
      calls *= 2 while (time = batch(work, calls)) < BATCH_SECONDS
      time = [time, batch(work, calls)].min while now < deadline
      time / calls
    end

    def batch(work, calls)
      started = now
      work.call while (calls -= 1) >= 0
      now - started
    end

    def once(&work) = batch(work, 1)

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

    def median(values) = values.sort[values.size / 2]

    def geometric_mean(values) = Math.exp(values.sum { |value| Math.log(value) } / values.size)
  end
end
