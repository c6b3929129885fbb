# frozen_string_literal: true

require "carray/jit"

# Loaded ahead of other tests, it sends the C view of every kernel to the file C_VIEW_DUMP. To C_VIEW_CALLS it writes
# each call whose frame can be told from the names in the view: what went in, and the cells that came out.
class CViewRecorder
  Cells = Struct.new(:bytes, :lengths, :type)
  CALLS = [] # rubocop:disable Style/MutableConstant
  DUMP = File.open(ENV.fetch("C_VIEW_DUMP"), "a+")
  SCALAR = /^  const \w+ (?!\w+_length\d)(\w+) = .*frame\[(\d+)\]/
  OPERAND = /^#define (\w+)\((.*?)\) .*?\(char \*\)frame\[(\d+)\]/

  def self.wrap(owner, entry_point)
    wrapper = Module.new
    wrapper.define_method(entry_point) do |*extents, **options, &block|
      recorder = block && CViewRecorder.new(entry_point, self, extents, block)
      super(*extents, **options, &block).tap { |result| recorder&.record(result) }
    end
    owner.prepend(wrapper)
  end

  def initialize(entry_point, receiver, extents, block)
    @is_walked = %i[jit_each jit_map].include?(entry_point)
    @receiver = receiver
    @binding = block.binding
    @indices = block.parameters.map(&:last).zip(extents).to_h
    @before = cells_by_name
    @dumped = DUMP.size
  end

  def record(result)
    views = DUMP.pread(DUMP.size - @dumped, @dumped).force_encoding("UTF-8").split(%r{^(?=/\*$)})
    return unless views.one?

    after = cells_by_name
    if @is_walked && result.is_a?(CArray)
      after["result"] = cells(result)
      @before["result"] = cells(CArray.new(result.data_type, result.shape))
    end
    note(views[0], after)
  end

  private

  def note(source, after)
    words = source.scan(SCALAR).to_h { |name, slot| [Integer(slot), word(name)] }
    operands = source.scan(OPERAND).to_h do |name, subscripts, slot|
      [Integer(slot), [@before, after].map { _1[name] if _1[name]&.lengths&.size == subscripts.count("i") }]
    end
    return unless words.values.all? && operands.values.flatten.all?
    return if @is_walked && operands.values.uniq { _1[0].lengths }.size > 1

    CALLS << [source, words, operands.transform_values { _1.map(&:to_a) }]
  end

  # Each local that is a number, or an array that shares its memory with no other.
  def cells_by_name
    locals = @binding.local_variables.to_h { |name| [name.to_s, @binding.local_variable_get(name)] }
    locals["receiver"] = @receiver
    roots = locals.values.grep(CArray).map(&:root_array)
    locals.reject { |_, value| value.is_a?(CArray) && roots.count { |root| root.equal?(value.root_array) } > 1 }
          .transform_values { |value| cells(value) }
  end

  def cells(value)
    case value
    when Float then Cells.new([value].pack("d"), [], :float64)
    when Integer then Cells.new([value].pack("q"), [], :int64) if value.bit_length < 64
    when CArray then Cells.new(value.dump_binary, lengths(value), value.data_type) unless value.has_mask?
    end
  end

  def lengths(array)
    return [] if array.scalar?

    @is_walked ? [array.elements] : array.shape
  end

  def word(name)
    return @before[name].bytes.unpack1("q") if @before[name]&.lengths == []

    index, figure = name.split(/_(?=start\z|stop\z|count\z|step\z)/)
    extent = @indices[index.to_sym]
    figures(extent.is_a?(Integer) ? extent.times.to_a : extent.to_a)[figure] if extent && figure
  end

  def figures(indices)
    start = indices.fetch(0, 0)
    { "start" => start, "stop" => start + indices.size, "count" => indices.size,
      "step" => indices.fetch(1, start + 1) - start }
  end
end

ENV["CARRAY_JIT_DUMP"] = "1"
$stderr.reopen(CViewRecorder::DUMP)
%i[jit_for jit_each jit_map].each { |entry_point| CViewRecorder.wrap(CArray.singleton_class, entry_point) }
CViewRecorder.wrap(CArray, :jit_init)
at_exit { File.binwrite(ENV.fetch("C_VIEW_CALLS"), Marshal.dump(CViewRecorder::CALLS)) }
