# frozen_string_literal: true

require "test_helper"

class ContractionEntryTest < Minitest::Test
  def matrix(rows, columns) = CArray.double(rows, columns).jit_init { |i, j| (i * 5 + j * 3) % 11 - 4 }

  def product(a, b) = a.to_a.map { |row| b.to_a.transpose.map { |column| row.zip(column).sum { |x, y| x * y } } }

  def test_small_and_large_products_are_exact_on_whole_numbers
    [[2, 3, 4], [33, 47, 29]].each do |rows, inner, columns|
      a = matrix(rows, inner)
      b = matrix(inner, columns)
      assert_equal product(a, b), CArray.jit_contract { |i, j, k| a[i, k] * b[k, j] }.to_a
      assert_equal product(a, b).transpose, CArray.jit_contract(:j, :i) { |k| a[i, k] * b[k, j] }.to_a
      assert_equal product(a, b), CArray::JIT.contract_terms([[a, %i[i k]], [b, %i[k j]]], free: %i[i j]).to_a
    end
  end

  def test_a_target_may_share_a_root_with_an_operand_but_no_cell
    root = matrix(3, 2)
    m = root[0..1, nil]
    apart = root[2, nil]
    inside = root[0, nil]
    assert_refused(/overlaps/) { CArray.jit_contract { |i, k| inside[i] = m[i, k] * m[k, k] } }
    CArray.jit_contract { |i, k| apart[i] = m[i, k] * m[k, k] }
    assert_equal [12.0, 12.0], apart.to_a
  end

  def test_contraction_of_describes_a_product_and_runs_nothing
    a = matrix(2, 3)
    by = 1.5
    expected = { terms: [[a, %i[i k]], [a, %i[j k]]], free: %i[i j], summed: %i[k], scale: 3.0 }
    assert_equal expected, CArray::JIT.contraction_of(proc { |i, j, k| 2 * a[i, k] * by * a[j, k] })
    assert_nil CArray::JIT.contraction_of(proc { |i, k| a[i, k] + a[i, k] })
  end

  def test_contract_terms_takes_any_symbol_as_an_index
    v = array_of(:int32, [1, 2, 3])
    out = CArray.int64(1)
    assert_same out, CArray::JIT.contract_terms([[v, [:"an index"]], [v, [:"an index"]]], free: [], into: out)
    assert_equal [14], out.to_a
    three = CScalar.int64 { 3 }
    assert_equal 9, CArray::JIT.contract_terms([[three, [:i]], [three, [:j]]], free: [], into: CScalar.int64)[0]
  end

  def test_contract_terms_refuses_what_describes_no_product
    v = CArray.double(2)
    [[[], []], [[[v, %i[i j]]], []], [[[v, ["i"]]], []], [[[v, %i[i]]], %i[j]], [[[v, %i[i]]], %i[i i]],
     [[[1, %i[i]]], []], [nil, []]].each do |terms, free|
      assert_refused { CArray::JIT.contract_terms(terms, free: free) }
    end
  end
end
