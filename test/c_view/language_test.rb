# frozen_string_literal: true

require "test_helper"
require "fiddle"

# The C view of each kernel of the language suite builds, and run on a recorded call it leaves the same cells.
class CViewLanguageTest < Minitest::Test
  KERNEL = "int carray_jit_kernel("
  FLAGS = %w[-Wall -Werror -fwrapv -pipe -fPIC].freeze

  def test_every_kernel_builds_and_the_recorded_calls_agree
    Dir.mktmpdir do |directory|
      sources, calls = run_language_suite(*%w[dump calls].map { File.join(directory, _1) })
      assert_operator calls.size, :>, 40
      called = calls.map(&:first).uniq
      compile(directory, sources - called, "-fsyntax-only")
      library = File.join(directory, "kernels.so")
      compile(directory, called, "-shared", "-o", library, "-lm")
      calls.each { |source, *frame| assert_agrees(source, kernel(library, called.index(source)), *frame) }
    end
  end

  private

  def run_language_suite(dump, record)
    suite = Dir[File.join(ROOT, "test/language/*_test.rb")].flat_map { |file| ["-r", file] }
    options = ["-I", File.join(ROOT, "test"), "-r", File.join(__dir__, "recorder.rb"), *suite, "-e", ""]
    run_ruby(*options, env: { "C_VIEW_DUMP" => dump, "C_VIEW_CALLS" => record })
    sources = File.read(dump, encoding: "UTF-8").split(%r{^(?=/\*$)}).uniq
    [sources, Marshal.load(File.binread(record))] # rubocop:disable Security/MarshalLoad
  end

  def compile(directory, sources, *options)
    files = sources.each_with_index.map do |source, number|
      File.join(directory, "#{number}.c").tap { |file| File.write(file, source.sub(KERNEL, "int kernel#{number}(")) }
    end
    messages, status = Open3.capture2e("cc", *FLAGS, *files, *options)
    assert_predicate status, :success?, messages
  end

  def kernel(library, number) = CArray.jit_extern("int kernel#{number}(int64_t *, void *, int8_t *)", from: library)

  def assert_agrees(source, kernel, words, operands)
    frame = CArray.int64(1000)
    words.each { |slot, word| frame[slot] = word }
    memories = operands.map { |slot, (before, _)| place(*before, frame, slot) }
    assert_equal 0, kernel.call(frame, nil, CArray.int8(1000)), source
    operands.values.zip(memories) do |(_, (bytes, *form)), memory|
      assert_same_bits array_from(bytes, *form), array_from(memory[0, bytes.bytesize], *form), source
    end
  end

  def array_from(bytes, lengths, type)
    CArray.new(type, lengths.empty? ? [1] : lengths).tap { |array| array.load_binary(bytes) }
  end

  # Copies cells to new memory, and describes them in the frame: their address, lengths and strides.
  def place(bytes, lengths, type, frame, slot)
    memory = Fiddle::Pointer.malloc(bytes.bytesize + 1, Fiddle::RUBY_FREE)
    memory[0, bytes.bytesize] = bytes
    strides = lengths.each_index.map { |axis| lengths.drop(axis + 1).inject(CArray.new(type, [1]).bytes, :*) }
    [memory.to_i, *lengths, *strides].each_with_index { |word, offset| frame[slot + offset] = word }
    memory
  end
end
