# frozen_string_literal: true

require "test_helper"

# A kernel is the code that Ruby loaded, however its file was saved and whatever has become of it.
class BlockSourceTest < Minitest::Test
  KERNEL = "->(a, b) { CArray.jit_map { a > 1 ? a - b : 1.5 } }"

  def setup
    @directory = Dir.mktmpdir
    @path = File.join(@directory, "kernel.rb")
    @kept = RubyVM.keep_script_lines
    RubyVM.keep_script_lines = false
  end

  def teardown
    RubyVM.keep_script_lines = @kept
    FileUtils.remove_entry(@directory)
  end

  # The value of the file's last expression.
  def loaded(text)
    File.binwrite(@path, text)
    RubyVM::InstructionSequence.compile_file(@path).eval
  end

  def scope_with(**names) = binding.tap { |scope| names.each { scope.local_variable_set(_1, _2) } }

  def answer(kernel, type = :float64) = kernel.call(array_of(type, [1, 5]), 2).to_a

  def test_line_ends_and_byte_order_marks
    broken = KERNEL.gsub("{ ", "{ # é\n").gsub(" }", "\n}")
    [KERNEL, broken, "\n#{broken}\n__END__\n}"].product(["\n", "\r\n"], ["", "\uFEFF"]) do |text, line_end, mark|
      assert_equal [1.5, 3.0], answer(loaded(mark + text.gsub("\n", line_end))), (mark + text).dump
    end
  end

  def test_names_and_messages_in_the_files_own_encoding
    { "UTF-8" => "幅", "Shift_JIS" => "表", "EUC-JP" => "幅", "ISO-8859-1" => "é" }.each do |encoding, word|
      kernel = loaded(<<~RUBY.encode(encoding))
        # -*- coding: #{encoding} -*-
        ->(a, #{word}) { [CArray.jit_map { a }, CArray.jit_map { raise "#{word}!" if a > #{word}; a }] }
      RUBY
      assert_equal [[0.0]] * 2, kernel.call(CArray.double(1), 1).map(&:to_a)
      error = assert_raises(RuntimeError) { kernel.call(CArray.double(1), -1) }
      assert_equal "#{word}!".encode(encoding), error.message
    end
  end

  def test_a_path_that_is_not_ascii_under_the_c_locale_after_chdir
    script = "Dir.chdir('/'); é = CArray.int8(1); print CArray.jit_map { é + 3 }[0], (CArray.jit_map { é.ß } rescue 4)"
    assert_equal "34", run_script(script, name: "größe.rb", env: { "LANG" => "C", "LC_ALL" => "C" })
  end

  def test_any_edit_that_changes_the_meaning_is_refused
    [["1.5", "1.6"], ["a - b", "a + b"], ["a - b", "b - a"], ["a > 1", "b > 1"], ["a - b : 1.5", "1.5 : a - b"],
     ["->", "\n->"], ["{ a", "{ ("], [KERNEL, ""]].each do |before, after|
      kernel = loaded(KERNEL)
      File.write(@path, KERNEL.sub(before, after))
      assert_refused(/kernel\.rb:1 has changed/) { answer(kernel) }
    end
  end

  def test_an_edit_that_only_moves_a_statement_or_a_parameter_is_refused
    text = "->(a) { CArray.jit_for(1, 1) { |i, j|\nif i > 0\na[i] = 1\nend\na[j] = 2\n} }"
    [["end\na[j] = 2", "a[j] = 2\nend"], ["i, j", "j, i"], %w[if unless]].each do |before, after|
      kernel = loaded(text)
      File.write(@path, text.sub(before, after))
      assert_refused(/has changed/) { kernel.call(CArray.double(1)) }
    end
  end

  def test_an_edit_elsewhere_in_the_file_is_harmless
    kernel = loaded("# one\n#{KERNEL}")
    File.write(@path, "two = 2\n#{KERNEL}\n# more")
    assert_equal [1.5, 3.0], answer(kernel)
  end

  def test_an_edited_helper_is_refused_with_its_call
    text = "Class.new do\ndef up(v) = v + 1\ndef run = CArray.int8(1).jit_init { |i| up(i) }\nend.new"
    model = loaded(text)
    File.write(@path, text.sub("+ 1", "+ 2"))
    assert_refused(/`up` at .*:2 has changed.*line 3/m) { model.run }
  end

  def test_a_block_that_has_run_outlives_its_file_and_another_does_not
    ran, idle = loaded("[#{KERNEL}, #{KERNEL}]")
    answer(ran)
    File.delete(@path)
    assert_equal [1.5, 3.0], answer(ran, :float32)
    assert_refused(/cannot be read/) { answer(idle) }
    assert_equal [2.5, 3.0], answer(loaded(KERNEL.sub("1.5", "2.5")))
  end

  def test_coverage_neither_hinders_nor_is_disturbed
    File.write(@path, <<~RUBY)
      def steps(v)
        return 0 unless v > 1
        count = 0
        until v == 1
          v = v.even? ? v / 2 : 3 * v + 1
          count += 1
          case count when 200 then break when 300..400 then next end
        end
        count
      end
      p CArray.int64(4).jit_init { |i| next if i < 0 || i > 9; i.odd? && i > 1 ? steps(i) : -1 }.to_a
    RUBY
    output = run_script(<<~RUBY)
      require "coverage"
      Coverage.start(:all)
      load #{@path.dump}
      p Coverage.result.keys.select { File.exist?(_1) }.map { File.basename(_1) }
    RUBY
    assert_equal "[-1, -1, -1, 7]\n[\"kernel.rb\"]\n", output
  end

  def test_eval_needs_its_lines_kept_even_if_it_names_a_real_file
    File.write(@path, KERNEL)
    assert_refused(/keep_script_lines.*source:/) { answer(instance_eval(KERNEL, @path, 1)) }
  end

  def test_blocks_from_eval_are_told_from_their_neighbours
    RubyVM.keep_script_lines = true
    scope = scope_with(x: array_of(:int64, [10]), y: 3)
    blocks = scope.eval("[\nproc { x + y },\nproc { x - y },\nproc { y - x },\nproc { x.z() }]", "(console)", 50)
    assert_equal([13, 7, -7], blocks.first(3).map { |block| CArray.jit_map(&block)[0] })
    assert_equal 54, assert_refused { CArray.jit_map(&blocks.last) }.location.start_line
  end

  def test_irb_runs_a_kernel
    session = "require 'carray/jit'\nx = CA_INT8(0..1)\nk = 4\nCArray.jit_map { t = x * k; t + 1 }.to_a\n"
    output, = run_ruby("-rirb", "-e", "IRB.start", "--", "-f", "--nocolorize", stdin_data: session)
    assert_includes output, "[1, 5]"
  end

  def test_a_method_that_has_called_super_is_not_taken_for_changed
    base = Class.new { def up(v) = v + 1 }
    model = Class.new(base) { def up(v) = v.zero? ? super : 2 }.new.tap { _1.up(0) }
    assert_kind_of Array, CArray::JIT.const_get(:Source).of(model.method(:up))
  end

  def test_text_takes_its_names_from_a_binding_or_a_block
    x = array_of(:int64, [10])
    assert_equal 11, CArray.jit_map(source: "{ x + 1 }", binding: binding)[0]
    assert_equal 12, CArray.jit_map(source: "-> { x + 2 }") { x }[0]
    assert_refused(/`x`/) { CArray.jit_map(source: "{ x + 1 }") }
    assert_raises(TypeError) { CArray.jit_map(source: "{ x + 1 }", binding: self) }
  end
end
