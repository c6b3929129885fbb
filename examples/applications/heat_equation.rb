# frozen_string_literal: true

# Heat spreading along a rod whose ends are held at zero. The implicit step is stable at any length of time, and costs
# one tridiagonal solve: a sweep up the rod and a sweep back.
require_relative "../support"

class Rod
  attr_reader :temperature

  # `temperature` may be an Array or a CArray; `courant` is diffusivity * dt / dx**2.
  def initialize(temperature, courant)
    @temperature = temperature
    @ratio = temperature.dup
    @ratio[0] = 0.0
    @courant = courant
    @last = temperature.size - 2
  end

  def eliminate(i)
    pivot = 1 + @courant * (2 - @ratio[i - 1])
    @ratio[i] = @courant / pivot
    @temperature[i] = (@temperature[i] + @courant * @temperature[i - 1]) / pivot
  end

  def substitute(i) = @temperature[i] += @ratio[i] * @temperature[i + 1]

  def step_in_ruby
    (1..@last).each { |i| eliminate(i) }
    @last.downto(1) { |i| substitute(i) }
  end

  def step
    CArray.jit_for(1..@last) { |i| eliminate(i) }
    CArray.jit_for(@last.downto(1)) { |i| substitute(i) }
  end
end

CELLS = 2001
STEPS = 300
COURANT = 50.0

start = CArray.double(CELLS)
start[500...700] = 100.0
start[1200...1300] = 60.0
plain, rod = Rod.new(start.to_a, COURANT), Rod.new(start.copy, COURANT)
Example.race("#{STEPS} implicit steps on #{CELLS} cells",
             "Ruby loops" => -> { STEPS.times { plain.step_in_ruby } },
             "jit_for" => -> { STEPS.times { rod.step } })
Example.check "the temperatures are the same to the last bit", rod.temperature.to_a == plain.temperature

# A half sine wave keeps its shape, and shrinks by a known factor each step.
angle = Math::PI / (CELLS - 1)
wave = Rod.new(CArray.double(CELLS).jit_init { |i| Math.sin(angle * i) }, COURANT)
STEPS.times { wave.step }
exact = (1 + 4 * COURANT * Math.sin(angle / 2)**2)**-STEPS
Example.check "a sine wave decays at the exact rate", (wave.temperature[CELLS / 2] - exact).abs < 1e-9

puts "", "Before (.) and after (*):"
Example.plot({ "." => start, "*" => rod.temperature })
