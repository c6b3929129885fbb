# frozen_string_literal: true

class CArray
  def sum(axis: nil, keep_axis: false) = fold_sum(axis, keep_axis)
  def prod(axis: nil, keep_axis: false) = fold_product(axis, keep_axis)
  def min(axis: nil, keep_axis: false) = fold_min(axis, keep_axis)
  def max(axis: nil, keep_axis: false) = fold_max(axis, keep_axis)

  def mean(axis: nil, keep_axis: false)
    cells = axis ? to_ca : self
    cells.shared_out(cells.sum(axis:, keep_axis:), 0, axis, keep_axis)
  end

  def variance(axis: nil, keep_axis: false)
    cells = to_ca
    distances = cells - cells.mean(axis:, keep_axis: true)
    squares = distances.data_type == :cmplx128 ? distances.real.squared + distances.imag.squared : distances.squared
    cells.shared_out(squares.sum(axis:, keep_axis:), 1, axis, keep_axis)
  end

  def stddev(axis: nil, keep_axis: false)
    spread = variance(axis:, keep_axis:)
    return spread if UNDEF.equal?(spread)

    spread.is_a?(CArray) ? spread.sqrt : Math.sqrt(spread)
  end

  # How many cells equal the value, which may be UNDEF; with none, how many are present.
  def count(value = nil, axis: nil, keep_axis: false)
    return elements - count_masked unless !value.nil? || axis || keep_axis

    counts = matches(value).sum(axis:, keep_axis:)
    counts.is_a?(CArray) ? counts.int64 : counts
  end

  def min_addr = address_of(min)
  def max_addr = address_of(max)

  def sort(axis: nil) = sorted_view(axis)

  protected

  def squared = self * self

  # Totals divided by the number of present cells less `lost`, or missing where that leaves none.
  def shared_out(totals, lost, axis, keep_axis)
    shares = count(axis:, keep_axis:) - lost
    return (shares > 0 ? totals / shares.to_f : UNDEF) unless shares.is_a?(CArray) # rubocop:disable Style/NumericPredicate

    shares[shares < 1] = UNDEF if shares.elements.positive? && shares.min < 1
    totals / shares.float64
  end

  private

  def matches(value)
    return is_not_masked if value.nil?
    return is_masked if UNDEF.equal?(value)

    eq(data_type == :boolean ? CScalar.boolean { value } : value)
  end

  def address_of(extreme)
    return UNDEF if UNDEF.equal?(extreme) || (extreme.is_a?(Float) && extreme.nan?)

    eq(extreme).where[0]
  end
end
