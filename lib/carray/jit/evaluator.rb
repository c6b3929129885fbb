# frozen_string_literal: true

class CArray
  module JIT
    # CArray's expression evaluator: computes the plan of a `CArray.fuse` expression in one kernel.
    module Evaluator
      # What a plan that cannot be computed here raises on the way. An interrupt is none of these, and goes through.
      DECLINED = [ArgumentError, IndexError, NameError, RangeError, TypeError, ZeroDivisionError, Error].freeze
      private_constant :DECLINED

      class << self
        # Fills `out` and answers true; or declines, leaving it untouched for CArray to compute.
        def call(plan, out)
          return false unless out.shape == plan.dim && out.data_type == plan.data_type && !out.read_only?

          rows = plan.nodes.map { |node| row(node, plan) }
          rows.all? && Native.evaluate(rows, out)
        rescue *DECLINED
          false
        end

        private

        # Names are compared, because Shifted is absent from older versions of CArray.
        def row(node, plan)
          case node.class.name
          when "CArray::Fusion::Leaf" then leaf_row(node, plan)
          when "CArray::Fusion::Shifted" then shifted_row(node, plan)
          when "CArray::Fusion::Const" then [:const, node.data_type, node.value]
          when "CArray::Fusion::Op" then operation_row(node)
          end
        end

        def leaf_row(node, plan)
          array = plan.leaves.fetch(node.index)
          [:leaf, node.data_type, array] if array.shape == plan.dim && array.has_mask? == node.masked
        end

        def shifted_row(node, plan)
          return unless node.bounds.size == plan.dim.size && (node.bounds.uniq in [:fill] | [:mask])

          _, *leaf = leaf_row(node, plan)
          [:shifted, *leaf, node.offset, node.bounds.first == :mask, node.fill] if leaf.any?
        end

        def operation_row(node)
          [:op, node.data_type, node.kind, node.name, node.args, node.mask] if settled?(node)
        end

        # Before CArray 3.0.6, some operations differ at their edges from what the kernel computes.
        def settled?(node)
          changed = case node.name
                    when :round, :bit_lshift, :bit_rshift, :maximum, :minimum, :pmax, :pmin then true
                    when :rcp, :rcp_mul then node.data_type.match?(/int/)
                    when :fma, :fms then node.data_type == :float32
                    end
          !changed || (CArray::VERSION.split(".").map(&:to_i) <=> [3, 0, 6]) >= 0
        end
      end
    end
  end
end

CArray.expression_evaluator = CArray::JIT::Evaluator
