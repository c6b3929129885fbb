# frozen_string_literal: true

class CArray
  module JIT
    # What the VM compiled a block or a method to. Ruby keeps no digest of source text, so this is the only witness of
    # what was loaded.
    class Instructions
      VARIABLE = /^\d+ [gs]etlocal(?:_WC_(\d))? +(\S+)@\d+(?:, (\d+))?/n
      MARKER = "YARVInstructionSequence/SimpleDataFormat"
      STRINGS = %i[putstring putchilledstring].freeze
      # Measuring coverage keeps the VM from simplifying these.
      CONTROL = %i[targets nop jump leave pop dup putnil setn adjuststack branchif branchunless branchnil].freeze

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

      # Those of the names that the code reaches as variables of the scopes around it.
      def outer_among(names)
        reached = variables.filter_map { |name, outer| name if outer }
        names.select { |name| reached.include?(name.name.b) || reached.include?(name.name.inspect.b) }
      end

      def closure? = variables.any?(&:last)

      def same?(other)
        return true if steps == other.steps && variables == other.variables

        covered? && straight_steps == other.straight_steps && variables == other.variables
      end

      # This code and all that is nested in it, each with its depth.
      def tree
        found = [[@iseq, 0]]
        found.each { |iseq, depth| iseq.each_child { |child| found << [child, depth + 1] } }
      end

      protected

      # Each use of a variable: its name as the disassembler prints it, and whether it belongs to an outer scope.
      def variables
        @variables ||= tree.flat_map do |iseq, depth|
          own = iseq.disasm.b.split(/^== disasm/n, 3)[1]
          own.scan(VARIABLE).map { |near, name, far| [name, (near || far).to_i > depth] }
        end
      end

      def steps = @steps ||= steps_of(listing)

      def straight_steps = steps.reject { |step| CONTROL.include?(step.first) }

      private

      def listing = @listing ||= @iseq.to_a

      def covered? = defined?(::Coverage) && ::Coverage.running?

      # The instructions in one flat list, without what depends on where the code stood.
      def steps_of(root)
        pending = [root]
        pending.flat_map do |*, locals, parameters, _handlers, body|
          [[:locals, locals, parameters.except(:opt)], [:targets, targets(body)],
           *body.grep(Array).map { |step| plain(step, pending) }]
        end
      end

      # Where each jump lands, counted in instructions.
      def targets(body)
        count = 0
        places = {}
        body.each { |item| item.is_a?(Array) ? count += 1 : places[item] = count }
        body.grep(Array).flatten(1).filter_map { |operand| places[operand] if label?(operand) }
      end

      def label?(operand) = operand.is_a?(Symbol) && operand.start_with?("label_")

      def plain(step, pending)
        name, *operands = step
        return [name[/\A.etlocal/]] if name.match?(/\A[gs]etlocal/)

        [STRINGS.include?(name) ? :putobject : name, *operands.map { |operand| plain_operand(operand, pending) }]
      end

      def plain_operand(operand, pending)
        case operand
        when Symbol then label?(operand) ? :label : operand
        when String then operand.b
        when Float then [operand].pack("G")
        when Array
          return operand.map { |item| plain_operand(item, pending) } unless operand.first == MARKER

          pending << operand
          :block
        else operand
        end
      end
    end
    private_constant :Instructions
  end
end
