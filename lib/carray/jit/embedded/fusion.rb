# frozen_string_literal: true

class CArray
  # What an evaluator is handed: an expression as a list of nodes over a list of arrays.
  module Fusion
    Plan = Struct.new(:nodes, :leaves, :data_type, :dim, :masked, :signature)
    Leaf = Struct.new(:index, :data_type, :masked)
    Const = Struct.new(:value, :data_type)
    Op = Struct.new(:kind, :name, :data_type, :args, :body, :mask, :trapping)
    Shifted = Struct.new(:index, :data_type, :masked, :offset, :bounds, :fill)
  end

  class << self
    def expression_evaluator = equal?(CArray) ? @expression_evaluator : CArray.expression_evaluator

    def expression_evaluator=(evaluator)
      raise ArgumentError, "an evaluator has a `call` method" unless evaluator.nil? || evaluator.respond_to?(:call)

      CArray.instance_variable_set(:@expression_evaluator, evaluator)
    end

    # The block's expression, not yet computed: the operators that are written on the block's own lines are lazy, and
    # those in the methods that it calls are not.
    def fuse(&block)
      raise ArgumentError, "fuse needs a block" unless block

      result = lazily_within(RubyVM::InstructionSequence.of(block), &block)
      result.is_a?(CArray) && (!result.entity? || named?(result, block.binding)) ? result.lazy : result
    end

    private

    def lazily_within(code)
      outer = Thread.current[:carray_fused_lines]
      lines = code&.trace_points&.map(&:first)
      Thread.current[:carray_fused_lines] = lines && [code.path, *lines.minmax]
      yield
    ensure
      Thread.current[:carray_fused_lines] = outer
    end

    def named?(array, binding)
      receiver = binding.receiver
      binding.local_variables.any? { binding.local_variable_get(_1).equal?(array) } ||
        receiver.instance_variables.any? { receiver.instance_variable_get(_1).equal?(array) }
    end
  end

  private

  # Asks the evaluator to compute this expression into `out`, and answers whether it did.
  def evaluate_into(out)
    evaluator = CArray.expression_evaluator or return false
    out.mask = 0 if has_mask? && !out.has_mask?
    evaluator.call(fusion_plan, out) ? true : false
  rescue StandardError => e
    # The JIT declines what it cannot do, so an exception from it is an interrupt and no fault of its own.
    raise if evaluator.nil? || JIT::Evaluator.equal?(evaluator)

    CArray.expression_evaluator = nil
    warn "CArray: the expression evaluator raised #{e.class} (#{e.message}) and is no longer used"
    false
  end

  def fusion_plan
    leaves = {}.compare_by_identity
    leaf = ->(array) { [leaves[array] ||= leaves.size, array.data_type, array.has_mask?] }
    nodes = fusion_steps.map do |step|
      case step
      in [:leaf, array] then Fusion::Leaf.new(*leaf.call(array))
      in [:const, value, type] then Fusion::Const.new(value, type)
      in [:shifted, array, offset, UNDEF] then Fusion::Shifted.new(*leaf.call(array), offset, [:mask] * ndim, nil)
      in [:shifted, array, offset, fill] then Fusion::Shifted.new(*leaf.call(array), offset, [:fill] * ndim, fill)
      in [kind, name, type, args, mask, trapping] then Fusion::Op.new(kind, name, type, args, nil, mask, trapping)
      end
    end
    Fusion::Plan.new(nodes, leaves.keys, data_type, shape, has_mask?, fusion_signature(nodes))
  end

  def fusion_signature(nodes)
    nodes.map { |node| node.is_a?(Fusion::Const) ? "const #{node.data_type}" : node.to_a.join(" ") }.join(";")
  end
end
