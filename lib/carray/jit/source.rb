# frozen_string_literal: true

require_relative "instructions"

class CArray
  module JIT
    # The text of a block, a lambda or a method, and where it stands.
    class Source
      BOM = "\xEF\xBB\xBF".b.freeze
      CODING = /\A(?:#!.*\n)?[ \t]*#.*?coding *[:=] *([\w.-]+?)(?:-(?:unix|dos|mac))?(?![\w.-])/ni
      # How such text starts and ends. That of `->(x) { }` starts after the arrow.
      OUTLINE = /\A(?:\{.*\}|(?:def|do)\b.*end|def\b.*|[ \t(\w].*(?:\}|end))\z/mn
      # Where the text may lie: the lines that it touches, and the bytes of the first and the last that are not its own.
      Span = Struct.new(:before, :text, :after)

      # The text, in the encoding of its file.
      attr_reader :text
      # What stands before and after it, on its first and last lines.
      attr_reader :before, :after
      # The names that it uses as variables of the scopes around it.
      attr_reader :outer
      attr_reader :path, :line

      class << self
        # The source of a Proc or a Method, which is refused unless it is the text that Ruby loaded.
        def of(code)
          iseq = RubyVM::InstructionSequence.of(code)
          raise Unsupported, "#{code.inspect} is not written in Ruby, so there is no text to compile" unless iseq

          Reader.new(iseq, code.is_a?(Proc) ? code.binding.local_variables : []).source
        end

        # Text that was given as `source:`.
        def given(text, binding)
          new(Span.new("", text.dup.freeze, ""), "(source)", 1, binding.local_variables)
        end
      end

      def initialize(span, path, line, outer)
        @before, @text, @after = *span
        @path = path
        @line = line
        @outer = outer
      end

      # Finds the text of some instructions, in the lines that Ruby kept or else in their file.
      class Reader
        def initialize(iseq, visible)
          @iseq = iseq
          @live = Instructions.new(iseq)
          @outer = @live.outer_among(visible)
        end

        def source
          refuse "closes over variables that cannot be reached; define it with `def`" if @outer.empty? && @live.closure?
          Source.new(@iseq.script_lines ? kept_span : file_span, @iseq.path, @live.location.first, @outer)
        end

        private

        def refuse(problem)
          line, column = @live.location
          what = @iseq.label.start_with?("block ") ? "the block" : "`#{@iseq.label}`"
          raise Unsupported.new("#{what} at #{@iseq.path}:#{line} #{problem}",
                                Unsupported::Location.new(@iseq.path, line, column))
        end

        # Kept lines are what Ruby compiled, but eval numbers them from wherever it was told to.
        def kept_span
          lines = @iseq.script_lines
          encoding = lines.first.encoding
          lines = lines.map(&:b)
          starts = @iseq.absolute_path ? [@live.location.first - 1] : lines.each_index
          spans = starts.flat_map { |start| spans_at(lines, start, encoding) }.uniq(&:text)
          return spans.first if spans.one?

          spans.find { |span| loaded?(span) } or refuse "cannot be found in the text that Ruby kept; pass `source:`"
        end

        def file_span
          bytes = read_file
          encoding = encoding_of(bytes)
          spans = spans_at(bytes.lines, @live.location.first - 1, encoding)
          spans.find { |span| loaded?(span) } || (spans.first if file_loaded?(bytes)) or
            refuse "has changed in its file since it was loaded; load the file again"
        end

        def read_file
          path = @iseq.absolute_path
          return File.binread(path) if path && File.file?(path)

          refuse "cannot be read, for its file is gone" if path && !File.exist?(path) && File.absolute_path?(path)
          refuse "has no file to read its text from; set `RubyVM.keep_script_lines = true` before it is defined, " \
                 "or pass the text as `source:`"
        rescue SystemCallError => e
          refuse "cannot be read: #{e.message}"
        end

        def encoding_of(bytes)
          Encoding.find(bytes[CODING, 1] || "UTF-8")
        rescue ArgumentError
          Encoding::UTF_8
        end

        # Rubies differ in whether the columns of the first line count a byte order mark.
        def spans_at(lines, start, encoding)
          first_line, from, last_line, to = @live.location
          touched = lines[start, last_line - first_line + 1]
          return [] unless touched&.size == last_line - first_line + 1

          bytes = touched.join
          to += bytes.bytesize - touched.last.bytesize
          bounds = [[from, to]]
          bounds << [from + 3, touched.one? ? to + 3 : to] if bytes.start_with?(BOM)
          bounds.filter_map { |ends| cut(bytes, *ends, encoding) }
        end

        def cut(bytes, from, to, encoding)
          return unless from < to && to <= bytes.bytesize && OUTLINE.match?(bytes[from...to])

          parts = [bytes[0, from].delete_prefix(BOM), bytes[from...to], bytes[to..].chomp]
          Span.new(*parts.map { |part| part.force_encoding(encoding).freeze })
        end

        # Compiling the text by itself is the cheap test.
        def loaded?(span)
          opening = span.text.b[/\A(?:\{|do\b|def\b)/n]
          keyword = { nil => "->", "def" => "" }.fetch(opening, "proc ")
          program = "#{@outer.map { |name| "#{name.name.b} = " }.join}nil; #{keyword}#{span.text.b}"
          Instructions.within(program.force_encoding(span.text.encoding))[1]&.same?(@live)
        end

        # Some text means something else, or nothing, away from its file: `yield`, say, or a heredoc.
        def file_loaded?(bytes)
          Instructions.within(bytes.dup.force_encoding(Encoding::UTF_8)).any? do |code|
            code.first_line == @live.first_line && code.location == @live.location && code.same?(@live)
          end
        end
      end
      private_constant :Reader
    end
    private_constant :Source
  end
end
