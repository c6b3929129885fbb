# frozen_string_literal: true

# The class of UNDEF, which a missing cell reads as and which hides the cell that it is stored in.
class UndefClass
  def to_s = "UNDEF"
  alias inspect to_s

  def to_f = raise(TypeError, "can't convert UNDEF into Float")
  def to_i = raise(TypeError, "can't convert UNDEF into Integer")
end
