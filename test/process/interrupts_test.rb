# frozen_string_literal: true

require "timeout"
require "test_helper"

class InterruptsTest < Minitest::Test
  # Each would run for hours. They are also the text of scripts, so they stand alone.
  ENDLESS = {
    while: "x = CArray.double(1).fill(1); CArray.jit_for(1) { |i| x[i] = Math.sqrt(x[i]) while x[i] > 0 }",
    loop: "x = CArray.double(1); CArray.jit_for(2**60) { |i| x[0] = x[0] * 0.5 + 1 }",
    threads: "x = CArray.double(4096); CArray.jit_for(4096) { |i| (2**50).times { x[i] = x[i] * 0.5 + 1 } }",
    recursion: 'f = CArray.jit_function("long f(long)") { |n| n < 2 ? n : f.call(n - 1) + f.call(n - 2) }; f.call(90)',
    contraction: "m = CArray.double(1, 1).broadcast_to(200, 2**32); CArray.jit_contract { |i, j, k| m[i, k] * m[j, k] }"
  }.freeze

  ENDLESS.each do |name, text|
    define_method(:"test_timeout_kill_and_ctrl_c_stop_an_endless_#{name}") do
      assert_equal "Timeout::Error\nkilled\nInterrupt\n2.0\n", run_script(<<~RUBY)
        require "timeout"
        def endless = (#{text})
        def stopped
          yield
        rescue Exception => e
          puts e.class
        end
        stopped { Timeout.timeout(0.1) { endless } }
        thread = Thread.new { begin; endless; ensure; puts "killed"; end }
        sleep 0.05
        thread.kill.join
        trap("INT", "DEFAULT")
        stopped { Process.detach(spawn("sleep 0.05; kill -INT \#$$")).then { endless } }
        p CArray.double(1).jit_init { |i| i + 2 }[0]
      RUBY
    end
  end

  def test_ctrl_c_reaches_a_process_with_one_thread
    assert_equal "stopped\n", run_script(<<~RUBY)
      trap("INT", "DEFAULT")
      begin
        spawn("sleep 0.1; kill -INT \#$$")
        #{ENDLESS[:while]}
      rescue Interrupt
        puts "stopped"
      end
    RUBY
  end

  def test_a_trap_handler_may_run_kernels_and_let_this_one_finish
    assert_equal "[3, true]\n", run_script(<<~RUBY)
      heard = CArray.int64(1)
      trap("USR1") { CArray.jit_for(1) { |i| heard[i] += 1 } }
      cells = CArray.int64(64).fill(1)
      sender = Thread.new { 3.times { |sent| sleep 0.01; Process.kill("USR1", $$); sleep 0.001 until heard[0] > sent } }
      rounds = 0
      while sender.alive?
        CArray.jit_for(64) { |i| 500_000.times { cells[i] = cells[i] * 3 % 1_000_003 } }
        rounds += 1
      end
      p [heard[0], cells.to_a.uniq == [3.pow(rounds * 500_000, 1_000_003)]]
    RUBY
  end

  def test_the_process_exits_while_a_thread_is_in_a_kernel
    assert_equal "left\n", run_script("Thread.new { #{ENDLESS[:threads]} }\nsleep 0.1\nputs :left")
  end

  def test_boxes_and_variables_are_handed_back_after_an_interrupt
    root = CArray.int64(2)
    view = root.roll(1)
    started = false
    spin = -> { CArray.jit_for(1) { |i| started = true; view[i] = 7; view[1] ^= 1 while view[i] > 0 } }
    assert_raises(Timeout::Error) { Timeout.timeout(0.2) { spin.call } }
    assert_equal [true, 7], [started, root[1]]
    thread = Thread.new(&spin)
    sleep 0.05
    assert_same thread, thread.kill.join
  end

  def test_deep_recursion_raises_in_a_thread_and_in_a_fiber
    depth = CArray.jit_function("long depth(long)") { |n| n == 0 ? 0 : depth.call(n - 1) % 999_983 + 1 }
    levels = array_of(:int64, [-1])
    check = proc do
      assert_raises(SystemStackError) { depth.call(-1) }
      assert_raises(SystemStackError) { CArray.jit_map { depth.call(levels) } }
      assert_equal 20_000, depth.call(20_000)
    end
    check.call
    Thread.new(&check).join
    Fiber.new(&check).resume
  end
end
