# frozen_string_literal: true

class CArray
  def initialize(type, shape, &block)
    initialize_cells(type, shape)
    fill_from(&block) if block
  end

  class << self
    def wrap_memory_view(object, data_type: nil) = wrap_exporter(object, data_type)
    def from_memory_view(object, data_type: nil) = wrap_exporter(object, data_type).copy

    private

    # What CA_INT32 and its like do.
    def converting(type, source)
      case source
      when CArray then (source.scalar? ? CScalar.new(type) : new(type, source.shape)).tap { _1.flatten[] = source[] }
      when Array then new(type, nested_shape(source)) { source }
      when Range then converting(type, range_values(source))
      else CScalar.new(type) { source }
      end
    end

    # An Array that holds itself ends with more axes than `new` takes.
    def nested_shape(list)
      Enumerator.produce(list, &:first).take_while.with_index { |row, axis| row.is_a?(Array) && axis < 17 }.map(&:size)
    end

    def range_values(range)
      return range.to_a unless range.begin.is_a?(Integer) && range.end.is_a?(Integer) && range.begin > range.end

      range.step(-1).to_a
    end
  end

  private

  def fill_from(&block)
    return self[] = yield if block.parameters.empty?
    return elements.times { |position| self[position] = yield(position) } if ndim == 1

    lengths = shape
    indices = Array.new(ndim, 0)
    elements.times do |position|
      self[position] = yield(*indices)
      axis = ndim - 1
      indices[(axis -= 1) + 1] = 0 while (indices[axis] += 1) == lengths[axis] && axis.positive?
    end
  end
end

# An array of one cell, which pairs with any shape.
class CScalar
  def initialize(type, &block)
    initialize_cell(type)
    fill_from(&block) if block
  end
end

CArray::TYPES.each { |name, type| Object.const_set("CA_#{name.upcase}", type) }

# Written out rather than made from blocks, which only the main Ractor could call.
Object.class_eval(CArray::TYPES.map { |name, type| <<~RUBY }.join, __FILE__, __LINE__ + 1)
  def CArray.#{name}(*shape, &block) = new(:#{type}, shape, &block)
  def CScalar.#{name}(&block) = new(:#{type}, &block)
  class CArray; def #{name} = to_type(:#{type}); end
  private def CA_#{name.upcase}(source) = CArray.__send__(:converting, :#{type}, source)
RUBY

CA_SIZE = :int64

def CA_SIZE(source) = CA_INT64(source) # rubocop:disable Naming/MethodName
