# frozen_string_literal: true

class CArray
  alias dim shape
  alias size elements
  alias T transpose

  # Stretches the arrays among the operands to one shape. Numbers and CScalars pass through.
  def self.broadcast(*operands)
    shaped = ->(operand) { operand.is_a?(CArray) && !operand.scalar? }
    shapes = operands.select(&shaped).map(&:shape)
    common = shapes.first&.each_index&.map { |axis| shapes.map { _1.fetch(axis, 1) }.find { _1 != 1 } || 1 }
    operands.map { |operand| shaped.call(operand) ? operand.broadcast_to(*common) : operand }
  end

  def data_type_name = data_type.to_s
  def to_ca = lazy? ? copy : self

  def seq!(start = 0, step = 1) = fill_sequence(start, step)
  def seq(start = 0, step = 1) = CArray.empty(data_type, shape).seq!(start, step)

  def refer(type, shape = self.shape, offset: 0) = refer_view(type, shape, offset)
  def shift(*counts, fill_value: 0) = shift_view(counts, fill_value)

  def each
    return enum_for(:each) { elements } unless block_given?

    elements.times { |position| yield self[position] }
    self
  end
end
