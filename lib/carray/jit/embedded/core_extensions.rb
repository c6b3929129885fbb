# frozen_string_literal: true

class CArray
  # Gives numbers the postfix functions that arrays have, so that one formula serves both: `x.sqrt`, `2.exp`.
  module CoreExtensions
    functions = %i[sqrt exp log log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh]

    [Float, Integer, Rational].each do |number|
      refine number do
        functions.each do |name|
          module_eval "def #{name} = Math.#{name}(self) # def sqrt = Math.sqrt(self)", __FILE__, __LINE__
        end
      end
    end

    refine Complex do
      (functions - [:log10]).each do |name|
        module_eval "def #{name} = CA_CMPLX128(self).#{name}[] # def sin = CA_CMPLX128(self).sin[]", __FILE__, __LINE__
      end
    end
  end
end
