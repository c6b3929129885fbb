# frozen_string_literal: true

require "test_helper"

class LongLivedTest < Minitest::Test
  # Every entry point, with masks, boxes, helpers, tables and functions. It stands alone, as the text of scripts.
  TOUR = <<~RUBY
    class Tour
      Gain = Struct.new(:by)
      LIMIT = 9
      def initialize(seed) = (@seed = seed; @gain = Gain.new(2.0))
      def lift(v) = v * @gain.by + @seed

      def run
        x = CArray.double(6).seq!
        holed = x.copy.tap { _1[1] = UNDEF }
        view = x.copy.roll(1)
        taps = [1, 2.5]
        total = 0
        twice = CArray.jit_function("double (*)(const double *)") { |v| 2 * v[1] }
        CArray.jit_for(6) { |i| view[i] = lift(holed[i]); total += taps[i % 2] + LIMIT }
        [view, CArray.jit_map { x + twice.call(x) }, CArray.jit_stencil(x, border: :wrap) { |w| w[1] },
         CArray.jit_contract { |k| x[k] * x[k] }].map { _1.to_a.inspect } << total << twice.call(x.reverse)
      end
    end
  RUBY

  def linux! = (skip "it reads /proc" unless File.exist?("/proc/self/maps"))

  def test_collection_at_every_allocation_and_compaction_change_nothing
    assert_equal "true\n", run_script(<<~RUBY)
      #{TOUR}
      expected = Tour.new(1).run
      GC.verify_compaction_references(toward: :empty, (RUBY_VERSION < "3.2" ? :double_heap : :expand_heap) => true)
      moved = Tour.new(1).run
      CArray::JIT.clear_registry
      GC.stress = 1
      stressed = Array.new(2) { Tour.new(1).run }
      GC.stress = false
      p [moved, *stressed].all?(expected)
    RUBY
  end

  def test_eight_threads_compile_and_call_while_the_registry_is_cleared
    assert_equal "true\n", run_script(<<~RUBY)
      #{TOUR}
      threads = Array.new(8) do |seed|
        Thread.new do
          big = CArray.int64(300_000).seq!
          Array.new(6) do |round|
            CArray::JIT.clear_registry if round == seed
            [Tour.new(seed).run, CArray.jit_map { big * seed }[-1]]
          end
        end
      end
      p threads.each_with_index.all? { |thread, seed| thread.value.all?([Tour.new(seed).run, 299_999 * seed]) }
    RUBY
  end

  def test_ractors_run_kernels_on_their_own_arrays
    assert_equal "true\n", run_script(<<~RUBY)
      #{TOUR}
      Warning[:experimental] = false
      ractors = Array.new(3) do |seed|
        Ractor.new(seed) do |own|
          big = CArray.int64(300_000).seq!
          Array.new(20) { [Tour.new(own).run, CArray.jit_map { big * own }[-1]] }.uniq
        end
      end
      answers = ractors.map { |ractor| ractor.respond_to?(:value) ? ractor.value : ractor.take }
      p answers == Array.new(3) { |seed| [[Tour.new(seed).run, 299_999 * seed]] }
    RUBY
  end

  def test_a_child_forked_during_threaded_kernels_and_compiles_runs_its_own
    assert_equal "true\n", run_script(<<~RUBY, env: { "CARRAY_JIT_THREADS" => "3" })
      x = CArray.double(500_000).fill(1)
      Thread.new { 0.step { |k| CArray.jit_map(source: "{ Math.sin(x) + \#{k % 50} }", binding: binding) } }
      children = Array.new(8) { |k| sleep 0.005; fork { exit!(CArray.jit_map { x * k + 1 }[-1] == k + 1) } }
      p children.all? { |child| Process.wait2(child).last.success? }
    RUBY
  end

  def test_an_array_of_more_cells_than_int32_counts
    n = 2**31 + 9
    bytes = CArray.uint8(n)
    CArray.jit_for((n - 40)...n) { |i| bytes[i] = i % 251 }
    total = 0
    CArray.jit_for((0...n).step(2**30)) { |i| total += i + bytes[i] }
    assert_equal [(n - 1) % 251, 3 * 2**30 + 2**31 % 251], [bytes[n - 1], total]
  end

  def test_kernels_that_nothing_refers_to_are_let_go
    assert_equal "true\n", run_script(<<~RUBY)
      RubyVM.keep_script_lines = true
      x = CArray.double(1)
      2300.times { |k| CArray::JIT.contraction_of(eval("proc { |i| \#{k} * x[i] * x[i] }")) }
      GC.start
      p ObjectSpace.each_object(CArray::JIT::CompiledKernel).count.between?(1500, 2000)
    RUBY
  end

  def test_no_page_is_writable_and_executable_and_idle_workers_sleep
    linux!
    assert_equal "[[], [\"S\"]]\n", run_script(<<~RUBY, env: { "CARRAY_JIT_THREADS" => "3" })
      x = CArray.double(2_000_000)
      CArray.jit_each { x = Math.cos(x) }
      CArray.jit_function("int (*)(int)") { |n| n }.pointer
      workers = Dir["/proc/self/task/*/stat"] - ["/proc/self/task/\#$$/stat"]
      states = -> { workers.map { File.read(_1)[/\\) (\\w)/, 1] }.uniq }
      500.times { states.call == ["S"] ? break : sleep(0.01) }
      p [File.readlines("/proc/self/maps").grep(/ .wx. /), states.call]
    RUBY
  end

  def test_loading_starts_no_thread_and_a_kernel_needs_no_compiler
    linux!
    script = 'tasks = -> { Dir["/proc/self/task/*"].size }; before = tasks.call; require "carray/jit"; ' \
             'print tasks.call - before, CArray.int8(1).jit_init(source: "{ |i| i + 5 }")[0]'
    assert_equal ["05", ""], run_ruby("-w", "-e", script, env: { "PATH" => "" }).first(2)
  end
end
