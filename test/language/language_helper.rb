# frozen_string_literal: true

require "test_helper"

# Runs the same code twice: with its kernels compiled, and with them as plain Ruby loops.
module LanguageHelper
  # While the thread asks for it, `jit_for` and `jit_init` only call their blocks.
  module PlainLoops
    def self.on? = Thread.current[:plain_loops]

    def self.each_cell(extents, &block)
      first, *rest = extents.map { |extent| (extent.is_a?(Integer) ? extent.times : extent).to_a }
      first.product(*rest) { |indices| block.call(*indices) }
    end

    module For
      def jit_for(*extents, **, &block) = PlainLoops.on? ? PlainLoops.each_cell(extents, &block) : super
    end

    module Init
      def jit_init(**, &block)
        return super unless PlainLoops.on?

        PlainLoops.each_cell(shape) do |*indices|
          value = block.call(*indices)
          self[*indices] = value unless value.nil?
        end
        self
      end
    end

    CArray.singleton_class.prepend(For)
    CArray.prepend(Init)
  end

  # The block gives the same bits either way, with sums in Ruby's order. Answers its compiled value.
  def assert_like_ruby(&block)
    expected = with_plain_loops(&block)
    in_rubys_order(&block).tap { |actual| assert_same_bits expected, actual }
  end

  # The class of what the block raises, so that a test can go on to compare what was written.
  def failure_of
    yield
    nil
  rescue StandardError, NoMemoryError => e
    e.class
  end

  def doubles(*cells) = array_of(:float64, cells)
  def singles(*cells) = array_of(:float32, cells)
  def integers(*cells) = array_of(:int64, cells)

  # Reals of both signs and many sizes, the same on every run.
  def noise(*shape)
    random = Random.new(shape.sum)
    CArray.double(*shape).tap { |array| array.elements.times { |at| array[at] = (random.rand - 0.4) * (3**(at % 4)) } }
  end

  private

  def with_plain_loops
    Thread.current[:plain_loops] = true
    yield
  ensure
    Thread.current[:plain_loops] = false
  end

  def in_rubys_order
    before = CArray::JIT.reassociate
    CArray::JIT.reassociate = false
    yield
  ensure
    CArray::JIT.reassociate = before
  end
end
