# frozen_string_literal: true

# Builds plans by hand, as the carray gem would hand them to the evaluator.
module Plans
  # A tree of arrays, `const`s, `op`s and `shifted`s, flattened depth first.
  def plan_of(tree)
    nodes = []
    leaves = []
    add_nodes(tree, nodes, leaves)
    masked = leaves.any?(&:has_mask?) || nodes.any? { |node| node.to_h[:bounds]&.include?(:mask) }
    CArray::Fusion::Plan.new(nodes, leaves, nodes.last.data_type, leaves.first.shape, masked, "the same for all")
  end

  def const(value, type) = CArray::Fusion::Const.new(value, type)
  def shifted(array, offset, bound, fill = nil) = { array:, offset:, bounds: [bound] * offset.size, fill: }

  def op(name, type, *operands, kind: %i[monop binop triop][operands.size - 1], mask: operands.one? ? :pass : :union)
    { kind:, name:, type:, operands:, mask: }
  end

  # The cells of the result, or :declined.
  def evaluate(tree, out: nil)
    plan = plan_of(tree)
    out ||= CArray.new(plan.data_type, plan.dim).fill(1).tap { |fresh| fresh.mask = 1 if plan.masked }
    CArray::JIT::Evaluator.call(plan, out) ? out.to_a : :declined
  end

  private

  def add_nodes(tree, nodes, leaves)
    leaf = ->(array) { [(leaves << array).size - 1, array.data_type, array.has_mask?] }
    node = case tree
           in CArray then CArray::Fusion::Leaf.new(*leaf.call(tree))
           in { array:, offset:, bounds:, fill: }
             CArray::Fusion::Shifted.new(*leaf.call(array), offset, bounds, fill)
           in { kind:, name:, type:, operands:, mask: }
             args = operands.map { |operand| add_nodes(operand, nodes, leaves) }
             CArray::Fusion::Op.new(kind, name, type, args, "C text", mask, false)
           else tree
           end
    (nodes << node).size - 1
  end
end
