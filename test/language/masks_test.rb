# frozen_string_literal: true

require_relative "language_helper"

class MasksTest < Minitest::Test
  include LanguageHelper

  # An array whose cells at these places are missing, with their values still underneath.
  def holed(array, *places) = array.tap { places.each { |place| array[place] = UNDEF } }

  def test_each_result_takes_the_masks_of_what_fed_it
    a = holed(integers(1, 2, 3), 0)
    b = holed(integers(4, 5, 6), 1)
    assert_equal [UNDEF, UNDEF, 9], CArray.jit_map { a + b }.to_a
    assert_equal [4, 2, 3], CArray.jit_map { a == UNDEF ? b : a }.to_a
    assert_equal [UNDEF, 2, 3], CArray.jit_map { v = a + b; v = a; v }.to_a
  end

  def test_no_mask_appears_where_none_is_involved
    a = integers(1)
    refute_predicate CArray.jit_map { a * 2 }, :has_mask?
    assert_predicate CArray.jit_map { a == UNDEF ? 0 : a }, :has_mask?
  end

  def test_undef_goes_to_the_cell_that_is_named_and_leaves_its_value
    a = integers(1, 2, 3)
    CArray.jit_for(1) { |i| a[i + 1] = UNDEF }
    assert_equal [[1, UNDEF, 3], [1, 2, 3]], [a.to_a, a.value.to_a]
  end

  def test_what_a_missing_value_decides_is_missing
    x = holed(integers(2, 2, -2), 1, 2)
    branch, skip, bound = Array.new(3) { CArray.int64(3) }
    CArray.jit_for(3) { |i| branch[i] = 1 if x[i] > 0 }
    CArray.jit_for(3) { |i| next if x[i] < 0; skip[i] = 1 }
    CArray.jit_for(3) { |i| x[i].times { bound[i] = 1 } }
    assert_equal [[1, UNDEF, 0]] * 3, [branch, skip, bound].map(&:to_a)
    assert_equal [2, UNDEF, 0], CArray.jit_map { n = 0; n += 1 while n < x; n }.to_a
  end

  def test_the_side_that_is_skipped_adds_no_mask
    x = holed(doubles(1.0, 1.0), 1)
    assert_equal [true, false], CArray.jit_map { x != UNDEF && x > 0 }.to_a
  end

  def test_nothing_is_raised_under_a_mask
    x = holed(integers(2, 0), 1)
    table = doubles(0.5, 1.5, 2.5)
    assert_equal [3, UNDEF], CArray.jit_map { raise "zero" if x == 0; 6 / x }.to_a
    assert_equal [2.5, UNDEF], CArray.jit_map { table[(x * 9) - 16] }.to_a
    assert_equal [0.5, UNDEF], CArray.double(2).jit_init { |i| x[i] == 0 ? table[i + 9] : table[i] }.to_a
  end

  def test_a_write_through_a_missing_subscript_is_skipped
    at = holed(integers(1, 0), 1)
    out = CArray.int64(2)
    CArray.jit_for(2) { |i| out[at[i]] = 7 }
    assert_equal [0, 7], out.to_a
  end

  def test_a_cell_sees_the_masks_that_earlier_cells_wrote
    a = integers(1, 1, 1, 1)
    CArray.jit_for(1...4) { |i| a[i] = a[i - 1] + (i == 2 ? UNDEF : 1) }
    assert_equal [1, 2, UNDEF, UNDEF], a.to_a
  end

  def test_a_variable_of_the_callers_may_become_undef
    x = holed(doubles(1.0, 2.0, 4.0), 1)
    all = present = 0.0
    CArray.jit_for(3) { |i| all += x[i]; present += x[i] unless x[i] == UNDEF }
    assert_equal [UNDEF, 5.0], [all, present]
  end

  def test_local_arrays_have_masks_only_if_they_need_them
    x = holed(doubles(3.0, 1.0, 2.0), 0)
    assert_equal [UNDEF, 1.0, 2.0], CArray.jit_map { w = CArray.double(2); w[1] = x; w[0] + w[1] }.to_a
    assert_refused(/may be missing/) { CArray.jit_map { w = CArray.double(2); w[1] = x; max(w) } }
    plain = doubles(3.0, 1.0, 2.0)
    median = CArray.jit_stencil(plain) { |a| w = CArray.double(3); w[0], w[1], w[2] = a[-1], a[0], a[1]; sort(w); w[1] }
    assert_equal [UNDEF, 2.0, UNDEF], median.to_a
  end

  def test_undef_is_not_a_number
    x = doubles(1.0)
    assert_refused(/has UNDEF/) { CArray.jit_map { x + UNDEF } }
    assert_refused(/no masks/) { CArray.jit_function("double (*)(double)") { |v| v == UNDEF ? 0.0 : v } }
  end
end
