# frozen_string_literal: true

# Where a body is on its orbit: Kepler's equation, M = E - e sin E, solved for E by Newton's method. Each cell stops
# when it has converged; an array expression has to go on until the slowest one has.
require_relative "../support"

BODIES = 100_000
TOLERANCE = 1e-13

def eccentric_anomaly(mean, e)
  angle = e < 0.8 ? mean : Math::PI
  loop do
    step = (angle - e * Math.sin(angle) - mean) / (1 - e * Math.cos(angle))
    angle -= step
    return angle if step.abs < TOLERANCE
  end
end

def by_expressions(mean, e)
  angle = e.lt(0.8).then_else(mean, Math::PI)
  loop do
    step = (angle - e * angle.sin - mean) / (1 - e * angle.cos)
    angle -= step
    return angle if step.abs.max < TOLERANCE
  end
end

rng = CArray::Rng.new(seed: 4)
mean = CArray.double(BODIES).random!(0.0, 2 * Math::PI, rng:)
e = CArray.double(BODIES).random!(0.0, 0.95, rng:)
pairs = mean.to_a.zip(e.to_a)

expected, whole, angle = Example.race("Kepler's equation for #{BODIES} bodies",
                                      "Ruby loop" => -> { pairs.map { |m, ecc| eccentric_anomaly(m, ecc) } },
                                      "array expressions" => -> { by_expressions(mean, e) },
                                      "jit_map" => -> { CArray.jit_map { eccentric_anomaly(mean, e) } })
Example.check "the kernel's angles are Ruby's to the last bit", angle.to_a == expected
Example.check "the expressions agree", (angle - whole).abs.max < 1e-12
Example.check "the equation holds", CArray.jit_map { (angle - e * Math.sin(angle) - mean).abs }.max < 1e-12
