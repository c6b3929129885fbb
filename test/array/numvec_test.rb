# frozen_string_literal: true

require "test_helper"

# Runs the manual's table of numvec's operations, as it is written there, for each of numvec's element types.
class ArrayNumvecTest < Minitest::Test
  SECTION = File.read(File.join(TestHelper::ROOT, "docs/arrays.md"), encoding: "UTF-8")[/^## Coming from numvec.*/m]
  SPELLINGS = SECTION.scan(/^\| `([^`]+)`[^|]*\| `(.+)` \|$/).to_h.transform_values { |code| code.gsub("\\|", "|") }
  TYPES = %i[float64 float32 int64 int32 uint8].freeze

  A = [9, 2, 120, 7, 5, 1, 8, 100, 6, 4, 11].freeze
  B = [3, 1, 100, 1, 5, 9, 2, 6, 5, 3, 5].freeze
  PAIRS = A.zip(B).freeze

  # What `a` holds afterwards, before it is wrapped to the type.
  CHANGES = {
    "set!" => [*A[0, 2], 3, *A[3..]], "fill!" => [3] * 11, "copy!" => B, "scale!" => A.map { |x| x * 3 },
    "add-scalar!" => A.map { |x| x + 3 }, "add!" => PAIRS.map(&:sum), "sub!" => PAIRS.map { |x, y| x - y },
    "mul!" => PAIRS.map { |x, y| x * y }, "axpy!" => PAIRS.map { |x, y| x + (3 * y) },
    "map!" => PAIRS.map { |x, y| (x * x) + y }
  }.freeze
  ANSWERS = {
    "new" => [3] * 11, "of" => [1, 2, 3], "len" => 11, "ref" => 120, "copy" => A, "->vec" => A, "vec->" => B,
    "sum" => A.sum, "sum-ordered" => A.sum, "dot" => PAIRS.sum { |x, y| x * y }, "min" => 1, "max" => 120,
    "view" => A, "build" => Array.new(11) { |i| i * i }, "fold" => 4, "for" => A.sum, "for-index" => 2
  }.freeze

  def test_every_row_has_an_expectation
    assert_equal [*CHANGES.keys, *ANSWERS.keys, "show"].sort, SPELLINGS.keys.sort
  end

  def test_operations_in_place
    CHANGES.to_a.product(TYPES) do |(name, cells), type|
      assert_equal CA_INT64(cells).to_type(type), run_row(name, type).last, "#{name} of #{type}"
    end
  end

  def test_operations_with_a_result
    ANSWERS.to_a.product(TYPES) do |(name, answer), type|
      result = run_row(name, type).first
      assert_equal answer, result.is_a?(CArray) ? result.to_a : result, "#{name} of #{type}"
    end
    assert_match(/\[ 9, 2, 120/, run_row("show", :int32).first)
  end

  def test_min_and_max_pass_nan_on
    %w[min max].each { |name| assert_predicate run_row(name, :float64, a: [1, Float::NAN, 3]).first, :nan? }
  end

  def test_sums_keep_numvecs_order_and_wrap
    cells = [1e16, 1, 1, 1, 1, 1, 1, 1, -1e16, 1, 1]
    assert_same_bits 2.0, run_row("sum-ordered", :float64, a: cells).first
    assert_same_bits 9.0, run_row("sum", :float64, a: cells).first
    assert_same_bits 2.0**24, run_row("sum-ordered", :float32, a: [2**24, 1, 1]).first
    assert_equal(-(2**63), run_row("sum", :int64, a: [(2**63) - 1, 1]).first)
  end

  def test_axpy_does_not_fuse
    assert_same_bits [0.0], run_row("axpy!", :float64, a: [-0.1 * 3], b: [0.1]).last
  end

  private

  def run_row(name, type, a: A, b: B)
    @rows ||= Dir.mktmpdir("numvec").then do |directory|
      Minitest.after_run { FileUtils.remove_entry(directory) }
      rows = SPELLINGS.map { |key, code| "#{key.inspect} => lambda do |type, a, b, list, n, i, s|\n#{code}\nend" }
      File.write(File.join(directory, "rows.rb"), "Thread.current[:numvec_rows] = {\n#{rows.join(",\n")}\n}\n")
      load File.join(directory, "rows.rb")
      Thread.current[:numvec_rows]
    end
    target = array_of(type, a)
    [@rows.fetch(name).call(type, target, array_of(type, b), b, a.size, 2, 3), target]
  end
end
