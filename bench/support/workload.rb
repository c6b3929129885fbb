# frozen_string_literal: true

require_relative "cells"

module Bench
  # One kernel of bench/kernels. Its twins have its name, in the .c and .py files beside its own.
  #
  # Work is proportional to the product of the sizes, which is how plain Ruby's time at the `small` sizes is scaled
  # up. The first array is the output, unless the kernel returns a new one. The kernel and its twins are given the
  # arrays and then the sizes. `tolerance` is for sums that the kernel may regroup, and `ruby_tolerance` for a type
  # or a generator that Ruby lacks.
  class Workload
    include Cells

    ALL = [] # rubocop:disable Style/MutableConstant

    attr_reader :name, :family, :entry, :size, :small, :tolerance, :ruby_tolerance, :make_arrays, :kernel, :ruby_twin

    def initialize(name, entry, size:, small:, tolerance: 0.0, ruby_tolerance: tolerance, &definition)
      @name = name
      @family = File.basename(definition.source_location.first, ".rb")
      @entry = entry
      @size = Bench.quick? ? small : size
      @small = small
      @tolerance = tolerance
      @ruby_tolerance = ruby_tolerance
      instance_eval(&definition)
    end

    def scale = size.inject(:*).fdiv(small.inject(:*))

    private

    def arrays(&block) = @make_arrays = block

    def jit(&block) = @kernel = block

    def ruby(&block) = @ruby_twin = block
  end

  def self.workload(...) = Workload::ALL << Workload.new(...)
end
