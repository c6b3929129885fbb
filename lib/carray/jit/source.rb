# frozen_string_literal: true

require_relative "instructions"

class CArray
  module JIT
    # The program text that holds a block, a lambda or a method. It is refused unless it is the text that Ruby loaded.
    class Source
      BOM = "\xEF\xBB\xBF".b.freeze
      CODING = /\A(?:#!.*\n)?[ \t]*#.*?coding *[:=] *([\w.-]+?)(?:-(?:unix|dos|mac))?(?![\w.-])/ni
      # How the code's own text starts and ends. That of `->(x) { }` starts after the arrow.
      OUTLINE = /\A(?:def\b.*|[{ \t(\w].*(?:\}|end))\z/mn

      # For a Proc or a Method: the path, the text, the number of its first line, the local variables around that text,
      # and the code's first line and column and its last.
      def self.of(code)
        iseq = RubyVM::InstructionSequence.of(code)
        raise Unsupported, "#{code.inspect} is not written in Ruby, so there is no text to compile" unless iseq

        new(iseq, code.is_a?(Proc) ? code.binding.local_variables : nil).to_a
      end

      def initialize(iseq, visible)
        @iseq = iseq
        @live = Instructions.new(iseq)
        @visible = visible || []
        refuse "closes over variables that cannot be reached; define it with `def`" if !visible && @live.closure?
      end

      def to_a
        text, first_line = @iseq.script_lines ? kept_text : [file_text, 1]
        [@iseq.path, text, first_line, @iseq.absolute_path ? [] : outer, @live.location]
      end

      private

      # A binding also shows the variables that were made after the code, and that the code cannot see.
      def outer = @outer ||= @live.outer_among(@visible)

      def refuse(problem)
        line, column = @live.location
        what = @iseq.label.start_with?("block ") ? "the block" : "`#{@iseq.label}`"
        raise Unsupported.new("#{what} at #{@iseq.path}:#{line} #{problem}",
                              Unsupported::Location.new(@iseq.path, line, column))
      end

      # Kept lines are what Ruby compiled, but eval numbers them from wherever it was told to.
      def kept_text
        text = @iseq.script_lines.map(&:b).join
        encoding = @iseq.script_lines.first.encoding
        start = @iseq.absolute_path ? @live.location.first - 1 : start_among(text.lines, encoding)
        [text.force_encoding(encoding), @live.location.first - start]
      end

      def start_among(lines, encoding)
        starts = lines.each_index.flat_map { |start| texts_at(lines, start).map { |text| [text, start] } }.to_h
        return starts.values.first if starts.one?

        starts.find { |text, _start| loaded?(text, encoding) }&.last or
          refuse "cannot be found in the text that Ruby kept; pass it as `source:`"
      end

      def file_text
        bytes = read_file
        encoding = encoding_of(bytes)
        texts = texts_at(bytes.lines, @live.location.first - 1)
        bytes.force_encoding(encoding)
        return bytes if texts.any? { |text| loaded?(text, encoding) } || file_loaded?(bytes)

        refuse "has changed in its file since it was loaded; load the file again"
      end

      def read_file
        path = @iseq.absolute_path
        return File.binread(path) if path && File.absolute_path?(path) && File.stat(path).file?

        refuse "has no file to read its text from; set `RubyVM.keep_script_lines = true` before it is defined, " \
               "or pass the text as `source:`"
      rescue SystemCallError => e
        refuse "cannot be read from its file: #{e.class.new.message}"
      end

      def encoding_of(bytes)
        Encoding.find(bytes[CODING, 1] || "UTF-8")
      rescue ArgumentError
        Encoding::UTF_8
      end

      # What the code's text may be if it starts in this line. Rubies differ in whether columns count a byte order mark.
      def texts_at(lines, start)
        first_line, from, last_line, to = @live.location
        touched = lines[start, last_line - first_line + 1]
        return [] unless touched&.size == last_line - first_line + 1

        [touched, [touched.first.delete_prefix(BOM), *touched.drop(1)]].uniq.filter_map do |*whole, last|
          (whole.join.b + last[0, to])[from..] if to <= last.size
        end.grep(OUTLINE)
      end

      # Compiling the code by itself is the cheap test.
      def loaded?(text, encoding)
        keyword = { nil => "->", "def" => "" }.fetch(text[/\A(?:\{|do\b|def\b)/n], "proc ")
        compiles_alike = lambda do |names|
          program = "#{names.map { |name| "#{name.name.b} = " }.join}nil; #{keyword}#{text}"
          Instructions.within(program.force_encoding(encoding))[1]&.same?(@live)
        end
        compiles_alike.call((@visible - @live.own_variables).select { |name| text.include?(name.name.b) }) ||
          compiles_alike.call(outer)
      end

      # Some code means something else, or nothing, away from its file: `yield`, say, or a heredoc.
      def file_loaded?(text)
        Instructions.within(text).any? do |code|
          code.first_line == @live.first_line && code.location == @live.location && code.same?(@live)
        end
      end
    end
    private_constant :Source
  end
end
