# frozen_string_literal: true

require "test_helper"

class CapturesTest < Minitest::Test
  SCALE = 3

  module Outer
    SCALE = 5

    class Base
      INHERITED = 7
    end

    class Inner < Base
      def self.helper(i) = i * SCALE + INHERITED

      class << self
        def table = CArray.int64(2).jit_init { |i| i * SCALE + INHERITED }.to_a
      end
    end
  end

  def test_constants_are_found_where_the_code_was_written
    assert_equal [7, 12], Outer::Inner.table
    assert_equal [7, 15], CArray.int64(2).jit_init { |i| Outer::Inner.helper(i) + i * SCALE }.to_a
  end

  def test_code_shared_by_singleton_classes_sees_each_ones_constants
    objects = [1, 2].map do |number|
      object = Object.new
      object.singleton_class.const_set(:OWN, number)
      class << object
        def own = CArray.int64(1).jit_init { |i| OWN + i }[0]
      end
      object
    end
    assert_equal [1, 2, 1], [*objects, objects.first].map(&:own)
  end

  def test_a_constant_that_changes_is_seen
    holder = Module.new
    values = [2, 0.5].map do |value|
      holder.const_set(:RATE, value)
      CArray.double(1).jit_init { |i| holder::RATE + i }[0].tap { holder.send(:remove_const, :RATE) }
    end
    assert_same_bits [2.0, 0.5], values
  end

  def test_a_method_that_is_overridden_or_becomes_an_attribute_is_seen
    base = Class.new do
      attr_writer :rate

      def rate = 1
      def value = CArray.int64(1).jit_init { |i| rate + i }[0]
    end
    subclasses = [Class.new(base) { def rate = 2 }, Class.new(base) { attr_reader :rate }]
    assert_equal([1, 2, 3, 1], [base, *subclasses, base].map { |kind| kind.new.tap { _1.rate = 3 }.value })
  end

  def test_no_other_ruby_code_is_run_to_find_a_value
    ran = false
    options = Hash.new { ran = true }
    ghost = Class.new do
      define_method(:method_missing) { |*| ran = true }
      define_method(:respond_to_missing?) { |*| ran = true }
    end.new
    assert_refused { CArray.double(1).jit_init { |i| options[:rate] + i } }
    assert_refused { CArray.double(1).jit_init { |i| ghost.rate + i } }
    refute ran
  end

  def test_a_lambda_and_its_caller_share_a_variable
    total = 0
    add = ->(v) { total += v }
    CArray.jit_for(4) { |i| add.call(i); total *= 2 }
    assert_equal 22, total
  end

  def triple(v) = 3 * v

  def test_a_method_object_is_called_like_the_method
    values = [method(:triple), Math.method(:sqrt)].map { |f| CArray.double(1).jit_init { |i| f.call(i + 4) }[0] }
    assert_equal [12.0, 2.0], values
  end

  def test_tables_of_every_kind
    at = ->(table) { CArray.cmplx128(2).jit_init { |i| table[i] / 2 }.to_a.map(&:real) }
    assert_equal [1.0, 2.0], at.call([3, 5])
    assert_equal [1.5, 2.5], at.call([3.0, 5.0])
    assert_equal [1.0, 2.5], at.call([3, 5.0])
    rows = [[1, 2], [3, 4]]
    assert_equal [2, 3], CArray.int64(2).jit_init { |i| rows[i][1 - i] }.to_a
  end

  def test_an_array_that_holds_itself_is_refused
    ring = []
    ring << ring
    assert_refused { CArray.double(1).jit_init { |i| ring[i] } }
  end

  def test_an_object_outside_the_usual_hierarchy_is_refused
    blank = BasicObject.new
    assert_refused(/BasicObject/) { CArray.double(1).jit_init { |i| blank + i } }
  end

  def test_many_captures_survive_collection
    names = Array.new(60) { |k| "v#{k}" }
    scope = binding
    names.each_with_index { |name, k| scope.local_variable_set(name, CArray.double(2).fill(k)) }
    assert_equal [1770.0] * 2, CArray.jit_map(source: "{ #{names.join(" + ")} }", binding: scope).to_a
  end
end
