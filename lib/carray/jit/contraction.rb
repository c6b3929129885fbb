# frozen_string_literal: true

class CArray
  module JIT
    class << self
      # Multiplies `[[array, [:i, :k]], ...]` cell by cell, and sums over every index that is not in `free`.
      def contract_terms(terms, free:, into: nil)
        check_terms(terms, free)
        terms, free = with_one_axis(terms) if free.empty?
        names = terms.flat_map(&:last).uniq.each_with_index.to_h { |index, number| [index, :"i#{number}"] }
        scope = empty_binding
        scope.local_variable_set(:into, with_axes(into))
        terms.each_with_index { |(array, _), number| scope.local_variable_set(:"term#{number}", with_axes(array)) }
        text = contraction_text(terms.map { |_, indices| names.values_at(*indices) }, names.values_at(*free), into)
        made = CArray.jit_contract(*names.values_at(*free), source: text, binding: scope)
        into || made
      end

      private

      def check_terms(terms, free)
        unless terms.is_a?(Array) && !terms.empty? && terms.all? { |term| term?(term) }
          raise Unsupported, "the terms are one or more `[array, [:i, ...]]`, with a Symbol for each axis"
        end
        return if free.is_a?(Array) && free.uniq == free && (free - terms.flat_map(&:last)).empty?

        raise Unsupported, "`free:` names indices of the terms, each once, and #{free.inspect} does not"
      end

      def term?(term) = (term in [CArray, Array]) && term[1].size == term[0].ndim && term[1].all?(Symbol)

      def with_axes(array) = array.is_a?(CScalar) ? array.reshape(1) : array

      # Naming no axis would leave an index that occurs once unsummed, so the result's one cell gets an axis to name.
      def with_one_axis(terms)
        (array, indices), *rest = terms
        axis = Object.new
        [[[array.reshape(1, *array.shape), [axis, *indices]], *rest], [axis]]
      end

      def contraction_text(subscripts, free, into)
        cells = subscripts.each_with_index.map { |indices, number| "term#{number}[#{indices.join(", ")}]" }
        target = "into[#{free.join(", ")}] = " if into
        "{ |#{(subscripts.flatten.uniq - free).join(", ")}| #{target}#{cells.join(" * ")} }"
      end
    end
  end
end
