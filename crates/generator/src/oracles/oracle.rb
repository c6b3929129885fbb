# frozen_string_literal: true

# Runs generated programs as plain Ruby. A request is a line of sizes, a script, and the blocks of memory; a reply is a
# line with the exception and the caller's variables, and the blocks again.

# The program has done something on which Ruby and a kernel are meant to differ.
class NoAnswer < StandardError; end

UNDEF = Object.new

# Strided cells in a String, which load and store as CArray's do.
class CArray
  FORMATS = { boolean: "C", int8: "c", uint8: "C", int16: "s", uint16: "S", int32: "l", uint32: "L", int64: "q",
              uint64: "Q", float32: "f", float64: "d", cmplx64: "ff", cmplx128: "dd" }.freeze
  Layout = Struct.new(:offset, :lengths, :strides)

  def initialize(type, lengths, layout = Layout.new(0, lengths, [1]), blocks = nil)
    @type = type
    @format = FORMATS.fetch(type)
    @bytes = [0, 0].pack(@format).bytesize
    @layout = layout
    @cells, @mask = blocks || ["\0".b * @bytes * lengths[0], "\0".b * lengths[0]]
  end

  def [](*subscripts)
    cell = position(subscripts)
    return @probing ? UNDEF : raise(NoAnswer) if @mask.getbyte(cell) == 1

    decode(@cells.byteslice(cell * @bytes, @bytes).unpack(@format))
  end

  def []=(*subscripts, value)
    cell = position(subscripts)
    @cells[cell * @bytes, @bytes] = encode(value).pack(@format) unless value.equal?(UNDEF)
    @mask.setbyte(cell, value.equal?(UNDEF) ? 1 : 0)
  end

  def probe = @probe ||= dup.tap { _1.instance_variable_set(:@probing, true) }
  def cell = @cell ||= dup.tap { _1.instance_variable_set(:@stretching, true) }
  def window(border, centre) = Window.new(self, @layout.lengths, border, centre)
  def zero = decode([0, 0].pack(@format).unpack(@format))
  def clear = @cells.replace("\0".b * @cells.bytesize)
  def to_a = Array.new(@layout.lengths[0]) { self[_1] }
  def random = (bits >> 11) * (2.0**-53)
  def randomn = Math.sqrt(-2.0 * Math.log(1.0 - random)) * Math.cos(2.0 * Math::PI * random)

  private

  def position(subscripts)
    subscripts.zip(@layout.lengths, @layout.strides).sum(@layout.offset) do |subscript, length, stride|
      next 0 if @stretching && length == 1
      raise IndexError unless subscript >= 0 && subscript < length

      subscript * stride
    end
  end

  def decode(parts)
    return parts[0] == 1 if @type == :boolean

    parts.size == 2 ? Complex(*parts) : parts[0]
  end

  def encode(value)
    return [value ? 1 : 0] if @type == :boolean
    return value.rect.map { narrow(_1.to_f) } if @format.match?(/[fd]/)
    return [value] if value.is_a?(Integer)

    [value.to_i].tap { raise RangeError unless _1.pack(@format).unpack(@format) == _1 }
  end

  def narrow(real) = @format.start_with?("f") ? Context.single(real) : real

  def bits
    a, b, c, d = @cells.unpack("Q4")
    @cells.replace([a ^ d ^ b, b ^ c ^ a, c ^ a ^ (b << 17), rotate(d ^ b, 45)].pack("Q4"))
    (rotate((a + d) % (2**64), 23) + a) % (2**64)
  end

  def rotate(word, count) = (word << count) | (word >> (64 - count))
end

# A stencil's view of an array from one cell.
Window = Struct.new(:array, :lengths, :border, :centre) do
  def probe = Window.new(array.probe, lengths, border, centre)

  def [](*offsets)
    subscripts = offsets.zip(centre).map(&:sum)
    inside = subscripts.zip(lengths).map { |at, length| border == :Wrap ? at % length : at.clamp(0, length - 1) }
    border == :Zero && inside != subscripts ? array.zero : array[*inside]
  end
end

# What a script sees: the departures from Ruby, each spelt out.
class Context
  # NaN outside a function's domain.
  module Math
    %i[sin cos exp log log2 tanh atan2 hypot cbrt erf asin].each do |name|
      define_singleton_method(name) do |*arguments|
        ::Math.public_send(name, *arguments)
      rescue ::Math::DomainError
        Float::NAN
      end
    end

    def self.sqrt(real) = real.positive? ? ::Math.sqrt(real) : (real.zero? && real) || Float::NAN
    def self.gamma(real) = ::Math.gamma(real)
  end

  LARGEST_SINGLE = (2.0 - (2.0**-23)) * (2.0**127)

  # `pack` makes an infinity of what would round down to the largest float32.
  def self.single(real)
    real = real.clamp(-LARGEST_SINGLE, LARGEST_SINGLE) if real.abs < LARGEST_SINGLE + (2.0**103)
    [real].pack("f").unpack1("f")
  end

  def initialize(blocks) = @blocks = blocks
  def view(root, type, *layout) = CArray.new(type, nil, CArray::Layout.new(*layout), @blocks[2 * root, 2])
  def i64(integer) = integer.bit_length < 64 ? integer : [integer].pack("q").unpack1("q")
  def u64(integer) = integer % (2**64)
  def f32(number) = Context.single(number.to_f)
  def c64(number) = Complex(*number.rect.map { f32(_1) })
  def shift(integer, count) = integer << count.clamp(-64, 64)
  def power(base, exponent) = exponent.negative? ? raise(RangeError) : base**exponent
  def fit(integer) = integer.bit_length < 64 ? integer : no_answer
  def no_answer = raise(NoAnswer)
  def min(array) = numbers(array).inject { |best, cell| cell < best ? cell : best } || Float::NAN
  def max(array) = numbers(array).inject { |best, cell| cell > best ? cell : best } || Float::NAN
  def numbers(array) = array.to_a.reject { _1.to_f.nan? }

  def sum(array)
    total = array.zero.is_a?(Integer) ? [0] : CArray.new(array.instance_variable_get(:@type), [1])
    array.to_a.each { total[0] += _1 }
    total[0]
  end

  def sort(array)
    sorted = numbers(array).sort
    no_answer if sorted.select(&:zero?).uniq(&:to_s).size > 1
    array.to_a.each_index { array[_1] = sorted.fetch(_1, Float::NAN) }
  end

  def each_cell(shape, subscripts)
    first, *rest = shape.map { (0..._1).to_a }
    first.product(*rest) do |cell|
      subscripts.replace(cell)
      yield
    end
  end

  def attempt
    yield
    "-"
  rescue NameError, TypeError => e
    e.inspect.lines.first.chomp
  rescue StandardError => e
    e.class.name
  end
end

$stdin.binmode
$stdout.binmode
while (sizes = $stdin.gets)
  script, *blocks = sizes.split.map { $stdin.read(Integer(_1)) }
  fields = begin
    Context.new(blocks).instance_eval(script)
  rescue SyntaxError => e
    [e.message.inspect]
  end
  $stdout.write(fields.map { _1.is_a?(Complex) ? _1.rect.join(" ") : _1 }.join("\t"), "\n", *blocks)
  $stdout.flush
end
