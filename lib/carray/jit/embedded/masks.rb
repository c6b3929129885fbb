# frozen_string_literal: true

class CArray
  def is_masked = has_mask? ? mask.copy : CArray.boolean(*shape) # rubocop:disable Naming/PredicateName

  def is_not_masked # rubocop:disable Naming/PredicateName
    CArray.boolean(*shape).fill(true).tap { |present| present[mask] = false if has_mask? }
  end

  # Shows every missing cell, with the value that it hid unless another is given.
  def unmask(fill = nil)
    return self unless has_mask?

    value[mask] = fill unless fill.nil?
    self.mask = 0
    self
  end

  def strip_mask(fill)
    stripped = scalar? ? CScalar.new(data_type) { value[0] } : value.copy
    stripped.flatten[mask] = fill if has_mask?
    stripped
  end
end
