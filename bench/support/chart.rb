# frozen_string_literal: true

module Bench
  # An SVG bar chart of speed relative to C. The scale is logarithmic, and each bar starts from C's line.
  class Chart
    COLOURS = { "carray-jit" => "#c2352b", "Numba" => "#3d7ab8", "NumPy" => "#9a9a9a" }.freeze
    WIDTH = 760
    LEFT = 150
    RIGHT = 50
    TOP = 76
    BAR = 9

    # `rows` maps a kernel's name to its speeds by contestant, as multiples of C's.
    def initialize(rows)
      @rows = rows
      @series = COLOURS.keys & rows.values.flat_map(&:keys)
      low, high = [1.0, *rows.values.flat_map(&:values)].minmax.map { |speed| Math.log2(speed) }
      @octaves = (low.floor - 1)..high.ceil
      @pitch = (@series.size + 1) * BAR
      @height = TOP + rows.size * @pitch + BAR
    end

    def to_s
      <<~SVG
        <svg xmlns="http://www.w3.org/2000/svg" width="#{WIDTH}" height="#{@height}" font-family="sans-serif">
        #{[box(0, 0, WIDTH, @height, "white"), legend, grid, bars].flatten.join("\n")}
        </svg>
      SVG
    end

    private

    def legend
      keys = @series.each_with_index.map do |name, k|
        [box(LEFT + k * 110, 34, 14, BAR, COLOURS[name]), text(LEFT + k * 110 + 20, 43, name)]
      end
      [text(LEFT, 22, "Speed as a multiple of C at -O3 on one thread; right is faster", size: 14), keys]
    end

    def grid
      @octaves.map do |octave|
        x = position(2.0**octave)
        label = octave.negative? ? "1/#{2**-octave}" : "#{2**octave}x"
        [box(x, TOP - 6, 1, @height - TOP, octave.zero? ? "black" : "#e2e2e2"),
         text(x, TOP - 11, octave.zero? ? "C" : label, anchor: "middle")]
      end
    end

    def bars
      @rows.each_with_index.map do |(name, speeds), row|
        top = TOP + row * @pitch
        [text(LEFT - 10, top + @pitch / 2, name, anchor: "end"),
         @series.each_with_index.map { |series, k| speeds[series] ? bar(speeds[series], top + k * BAR, series) : [] }]
      end
    end

    def bar(speed, y, series)
      from, to = [position(1.0), position(speed)].minmax
      x, anchor = speed < 1 ? [from - 3, "end"] : [to + 3, "start"]
      [box(from, y, to - from, BAR - 1, COLOURS[series]), text(x, y + BAR - 1, Report.ratio(speed), anchor:, size: 9)]
    end

    def position(speed)
      (LEFT + (WIDTH - LEFT - RIGHT) * (Math.log2(speed) - @octaves.begin) / (@octaves.size - 1)).round
    end

    def box(x, y, width, height, fill) = %(<rect x="#{x}" y="#{y}" width="#{width}" height="#{height}" fill="#{fill}"/>)

    def text(x, y, words, anchor: "start", size: 12)
      %(<text x="#{x}" y="#{y}" text-anchor="#{anchor}" font-size="#{size}">#{words.to_s.encode(xml: :text)}</text>)
    end
  end
end
