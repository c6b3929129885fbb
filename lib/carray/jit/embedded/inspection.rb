# frozen_string_literal: true

class CArray
  def inspect = Inspection.new(self).to_s

  # The text of an array: a header, then as many cells as fit a few short lines.
  class Inspection
    ROW_WIDTH = 48
    MOST_ROWS = 5
    LEADING_ROWS = 3

    def initialize(array)
      @array = array
      @shape = array.shape
    end

    def to_s
      "<#{@array.class}.#{@array.data_type}(#{@shape.join(",")}): #{facts.compact.join(" ")}\n" \
        "#{@array.elements.zero? ? "[  ]" : block([])}>"
    end

    private

    def facts
      [@array.scalar? ? "scalar" : "elem=#{@array.elements}", ("mask=#{@array.count_masked}" if @array.has_mask?),
       "mem=#{memory(@array.elements * @array.bytes)}", ("ro" if @array.read_only?)]
    end

    def memory(bytes)
      return "#{bytes}b" if bytes < 1024

      bytes < 1024**2 ? format("%.1fkb", bytes / 1024.0) : format("%.1fmb", bytes / (1024.0**2))
    end

    # The cells whose indices begin with `outer`.
    def block(outer)
      return row(outer) if outer.size == @shape.size - 1

      length = @shape[outer.size]
      indent = "  " * (outer.size + 1)
      shown = length > MOST_ROWS ? LEADING_ROWS : length - 1
      lines = Array.new(shown) { |index| "#{block([*outer, index])}," }
      lines << "... ... ..." if length > MOST_ROWS
      "[ #{[*lines, block([*outer, length - 1])].join("\n#{indent}")} ]"
    end

    def row(outer)
      last = @shape.last - 1
      text = +"[ "
      last.times do |index|
        text << cell(@array[*outer, index]) << ", "
        break text << "..., " if text.size > ROW_WIDTH - (2 * outer.size)
      end
      "#{text}#{cell(@array[*outer, last])} ]"
    end

    def cell(value)
      case value
      when UNDEF then "_"
      when true, false then value ? "1" : "0"
      when Complex then value.to_s.delete("*")
      else value.inspect
      end
    end
  end

  private_constant :Inspection
end
