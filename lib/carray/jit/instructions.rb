# frozen_string_literal: true

class CArray
  module JIT
    # What the VM compiled a block or a method to. Ruby keeps no digest of source text, so this is the only witness of
    # what was loaded.
    class Instructions
      VARIABLE = /etlocal\S* +\K\S+@/n
      VARIABLE_AND_LEVEL = /^\d+ [gs]etlocal(?:_WC_(\d))? +(\S+)@\d+(?:, (\d+))?/n
      MARKER = "YARVInstructionSequence/SimpleDataFormat"
      # Where a variable lies depends on the scopes around the code, so only its name is compared.
      ACCESSES = %i[getlocal setlocal].flat_map do |access|
        ["", "_WC_0", "_WC_1"].map { |level| [:"#{access}#{level}", [access].freeze] }
      end.to_h.freeze
      STRINGS = %i[putstring putchilledstring].freeze
      # Measuring coverage keeps the VM from simplifying these.
      CONTROL = %i[label nop jump leave pop dup putnil setn adjuststack branchif branchunless branchnil].freeze

      # Every block and method in the program, or none if it does not compile.
      def self.within(program)
        verbose = $VERBOSE
        $VERBOSE = nil
        new(RubyVM::InstructionSequence.compile(program)).tree.map { |iseq, _depth| new(iseq) }
      rescue SyntaxError, ArgumentError, EncodingError
        []
      ensure
        # A nil that was found may be another thread's doing, and is then that thread's to undo.
        $VERBOSE = verbose unless verbose.nil?
      end

      def initialize(iseq)
        @iseq = iseq
      end

      def first_line = @iseq.first_lineno

      # The first line and column, then the last. Columns count bytes.
      def location = listing[4][:code_location]

      def own_variables = listing[10]

      # Those of the names that the code reaches as variables of the scopes around it.
      def outer_among(names)
        reached = outer_variables or return names

        names.select { |name| reached.include?(name.name.b) || reached.include?(name.name.inspect.b) }
      end

      def closure? = listing[9] == :block && outer_variables&.any?

      def same?(other)
        (steps.eql?(other.steps) || (covered? && straight_steps.eql?(other.straight_steps))) &&
          [variables, other.variables].compact.uniq.size < 2
      end

      # This code and all that is nested in it, each with its depth.
      def tree
        found = [[@iseq, 0]]
        found.each { |iseq, depth| iseq.each_child { |child| found << [child, depth + 1] } }
      end

      protected

      # The name in each use of a variable.
      def variables = @variables ||= disassembly(@iseq)&.scan(VARIABLE)

      def steps = @steps ||= steps_of(Hash.new { |numbers, label| numbers[label] = numbers.size })

      def straight_steps = steps_of(Hash.new(0)).reject { |step| CONTROL.include?(step.first) }

      private

      def listing = @listing ||= @iseq.to_a

      def covered? = defined?(::Coverage) && ::Coverage.running?

      # Only the disassembler gives the names of outer variables. It fails if the path and the text differ in encoding.
      def disassembly(iseq)
        iseq.disasm.b
      rescue EncodingError
        nil
      end

      def outer_variables
        return unless variables

        tree.flat_map do |iseq, depth|
          own = disassembly(iseq).split(/^== disasm/n, 3)[1]
          own.scan(VARIABLE_AND_LEVEL).filter_map { |near, name, far| name if (near || far).to_i > depth }
        end
      end

      # The instructions in one flat list, without what depends on where the code stood. `labels` numbers the labels.
      def steps_of(labels)
        pending = [listing]
        pending.each_with_object([]) do |(*, locals, parameters, _handlers, body), steps|
          labels.clear
          steps << [:locals, locals, parameters.except(:opt)]
          body.each do |item|
            if item.is_a?(Array) then steps << (ACCESSES[item.first] || plain(item, pending, labels))
            elsif label?(item) then steps << [:label, labels[item]]
            end
          end
        end
      end

      def label?(operand) = operand.is_a?(Symbol) && operand.start_with?("label_")

      def plain(step, pending, labels)
        return step if step.size == 1 || step.last.is_a?(Hash) || step.last.is_a?(Float)

        name, *operands = step
        # The VM rewrites the call that `super` makes when it first runs.
        operands[0] = operands[0][:orig_argc] if name.start_with?("invokesuper")
        [STRINGS.include?(name) ? :putobject : name, *plain_operand(operands, pending, labels)]
      end

      def plain_operand(operand, pending, labels)
        return labels[operand] if label?(operand)
        return operand.b if operand.is_a?(String)
        return operand unless operand.is_a?(Array)
        return operand.map { |item| plain_operand(item, pending, labels) } unless operand.first == MARKER

        pending << operand
        :block
      end
    end
    private_constant :Instructions
  end
end
