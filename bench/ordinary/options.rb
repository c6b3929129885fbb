# frozen_string_literal: true

module Bench
  module Ordinary
    # European puts by Black and Scholes: a module's methods, an included Math, and a Struct of parameters.
    class Options
      include Math

      SIZE = 100_000
      Market = Struct.new(:spot, :rate, :volatility)

      module Normal
        def self.cdf(x) = 0.5 * Math.erfc(-x / Math.sqrt(2.0))
      end

      def initialize(n)
        @market = Market.new(100.0, 0.03, 0.25)
        @strike = Cells.uniform(:float64, 50.0...150.0, n)
        @years = Cells.uniform(:float64, 0.1...3.0, n)
      end

      def blank = CArray.double(@strike.size)

      def put(strike, years)
        spread = @market.volatility * sqrt(years)
        d = (log(@market.spot / strike) + @market.rate * years) / spread + spread / 2
        strike * exp(-@market.rate * years) * Normal.cdf(spread - d) - @market.spot * Normal.cdf(-d)
      end

      def ordinary(price) = price.jit_init { |i| put(@strike[i], @years[i]) }

      def spelled_out(price)
        spot, rate, volatility = *@market
        strike, years = @strike, @years
        root = Math.sqrt(2.0)
        CArray.jit_for(price.size) do |i|
          spread = volatility * Math.sqrt(years[i])
          d = (Math.log(spot / strike[i]) + rate * years[i]) / spread + spread / 2.0
          exercised = 0.5 * Math.erfc(-(spread - d) / root)
          price[i] = strike[i] * Math.exp(-rate * years[i]) * exercised - spot * (0.5 * Math.erfc(d / root))
        end
        price
      end
    end
  end
end
