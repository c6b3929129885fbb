# frozen_string_literal: true

require_relative "language_helper"

class HelpersTest < Minitest::Test
  include LanguageHelper

  Body = Struct.new(:mass, :position)

  class Spring
    include Math
    STIFFNESS = 2.0

    attr_accessor :calls

    def initialize(rest)
      @rest = rest
      @calls = 0
      @store = CArray.double(4)
    end

    def force(x, scale = 1, damping: 0.0)
      self.calls += 1
      return 0 if x < @rest

      scale * self.class::STIFFNESS * sqrt(x - @rest) * (1 - damping)
    end

    def twice(x) = yield(yield(x))
    def energy = @energy ||= @rest * 3.0
    def [](k) = @store[k % 4]

    def []=(k, value)
      @store[k % 4] = value
    end
  end

  class StiffSpring < Spring
    STIFFNESS = 5.0

    def force(x, scale = 1, damping: 0.0) = super + super(x + 1)
  end

  def test_methods_with_defaults_keywords_and_early_returns
    assert_like_ruby do
      spring = Spring.new(2)
      forces = CArray.double(6).jit_init { |i| (spring.force(i) + 1) / 2 + spring.force(i * 0.7, 3, damping: 0.25) }
      [forces, spring.calls]
    end
  end

  def test_super_and_method_objects
    assert_like_ruby do
      force = StiffSpring.new(1).method(:force)
      wave = Math.method(:cos)
      CArray.double(4).jit_init { |i| force.call(i, 2) + wave.call(i) }
    end
  end

  def test_a_method_yields_to_the_kernels_block
    spring = Spring.new(0)
    assert_like_ruby { CArray.int64(4).jit_init { |i| spring.twice(i) { |a| spring.twice(a) { |b| (b * 2) + i } } } }
  end

  def test_an_objects_own_subscripts_and_memos
    assert_like_ruby do
      spring = Spring.new(2)
      CArray.jit_for(9) { |i| spring[i] += spring.energy * i }
      [Array.new(4) { |k| spring[k] }, spring.energy]
    end
  end

  def test_lambdas_share_the_callers_variables
    assert_like_ruby do
      total = 0
      add = ->(v) { total += v }
      [CArray.double(5).jit_init { |i| add.call(i * 0.5); total }, total]
    end
  end

  def test_closures_of_one_lambda_keep_their_own_variables
    assert_like_ruby do
      up, down = [1, -1].map { |step| count = 0; -> { count += step } }
      CArray.int64(4).jit_init { (up.call * 10) + down.call }
    end
  end

  def test_settings_choose_branches_before_typing
    x = doubles(1.0, -3.0, 8.0)
    [{ mode: :clip, limit: 2.0 }, { mode: :clip }, { mode: :square, limit: "unused" }].each do |options|
      assert_like_ruby do
        CArray.double(3).jit_init do |i|
          case options[:mode]
          when :clip then options[:limit] && x[i] > options[:limit] ? options[:limit] : x[i]
          else x[i]**2
          end
        end
      end
    end
  end

  def test_which_array_object_or_symbol_may_depend_on_the_cell
    bodies = [Body.new(2, 0.5), Body.new(1.5, -4.0), Body.new(7, 3.0)]
    assert_like_ruby do
      layers = [noise(5), CArray.double(5)]
      CArray.jit_for(1) do
        now, later = layers
        4.times do |step|
          way = step.odd? ? :up : :down
          5.times { |k| later[k] = now[way == :up ? (k + 1) % 5 : (k + 4) % 5] + (bodies[k % 3].mass / 2) }
          now, later = later, now
        end
      end
      layers
    end
  end

  def test_the_callers_variables_are_assigned_on_every_exit
    x = integers(4, 2, 0, 1)
    assert_like_ruby do
      total, found, changed = 0, nil, false
      failure = failure_of do
        CArray.jit_for(4) { |i| changed = true; found ||= i if x[i] < 3; total += 8 / x[i] * 0.5 }
      end
      [failure, total, found, changed]
    end
    assert_like_ruby { total = 0; found = nil; CArray.jit_for(0) { |i| total += 0.5; found = i }; [total, found] }
  end

  def test_elsewhere_an_assigned_name_is_the_blocks_own
    x = doubles(1.0)
    kept = 5
    assert_same_bits [[3.0], 5], [CArray.jit_map { kept = x * 3; kept }, kept]
    assert_refused(/read before it is assigned/) { CArray.jit_each { kept += x; x = kept } }
  end

  def test_in_jit_map_a_helper_gets_a_cell_or_a_whole_array_by_its_use
    table = doubles(10.0, 20.0, 40.0)
    x = doubles(0.5, 1.25)
    lerp = ->(values, at) { low = at.floor; values[low] + ((at - low) * (values[low + 1] - values[low])) }
    assert_same_bits [15.0, 25.0], CArray.jit_map { lerp.call(table, x) }
  end

  def test_a_method_added_to_numbers
    output = run_script(<<~RUBY)
      class Numeric
        def halved = self / 2
      end
      p CArray.double(2).jit_init { |i| (i + 2).halved + (i + 0.5).halved }.to_a
    RUBY
    assert_equal "[1.25, 1.75]\n", output
  end

  def test_a_refusal_in_a_helper_names_the_call_that_led_there
    line = __LINE__ + 1
    helper = ->(v) { v.to_s }
    error = assert_refused(/`to_s` of an Integer/) { CArray.double(1).jit_init { |i| helper.call(i) } }
    assert_includes error.message, "called from #{File.expand_path(__FILE__)}:#{line + 1}"
    assert_equal line, error.location.start_line
  end

  def test_recursion_is_refused
    count = ->(n) { n < 1 ? 0 : count.call(n - 1) }
    assert_refused(/only a `jit_function` can recurse/) { CArray.int64(3).jit_init { |i| count.call(i) } }
  end

  WEIGHTS = [0.25, 0.5, 2].freeze

  def test_a_function_takes_constants_and_helpers_but_no_variables
    gain = 2.0
    half = ->(v) { v / 2 }
    assert_same_bits 1.25, CArray.jit_function("double (*)(int)") { |k| half.call(WEIGHTS[k] + WEIGHTS.last) }.call(1)
    assert_refused(/cannot capture `gain`/) { CArray.jit_function("double (*)(double)") { |v| v * gain } }
  end

  def test_parameters_of_functions_compute_in_64_bits
    assert_same_bits 10**10, CArray.jit_function("int64_t (*)(int)") { |n| n * n }.call(100_000)
    assert_same_bits (2**64) - 1, CArray.jit_function("size_t (*)(size_t)") { |n| k = 1; n - k }.call(0)
  end

  def test_a_pointer_is_handed_on_only_as_what_it_is
    write = CArray.jit_function("void (*)(double *)") { |cells| cells[0] = 1.0 }
    assert_refused(/is const/) { CArray.jit_function("void (*)(const double *)") { |cells| write.call(cells) } }
    assert_refused(/array of float64/) { CArray.jit_function("void (*)(float *)") { |cells| write.call(cells) } }
    real = CArray.jit_function("double (*)(double)") { |v| v }
    assert_refused(/Complex cannot be stored/) { CArray.double(1).jit_init { |i| real.call(Complex(i, 1)) } }
  end
end
