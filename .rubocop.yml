AllCops:
  TargetRubyVersion: 3.1
  NewCops: disable
  SuggestExtensions: false
  Exclude:
    - target/**/*
    - tmp/**/*
    - pkg/**/*
    - fuzz/**/*

Layout/LineLength:
  Max: 120

Style/StringLiterals:
  EnforcedStyle: double_quotes

Style/StringLiteralsInInterpolation:
  EnforcedStyle: double_quotes

Style/HashSyntax:
  EnforcedShorthandSyntax: either

Style/Documentation:
  Enabled: false

Style/FormatStringToken:
  Enabled: false

Style/NumericLiterals:
  MinDigits: 7

Style/AndOr:
  EnforcedStyle: conditionals

Naming/MethodParameterName:
  MinNameLength: 1

Naming/VariableNumber:
  Enabled: false

Metrics/AbcSize:
  Max: 30
  Exclude: ["{test,examples,bench}/**/*"]

Metrics/MethodLength:
  Max: 20
  Exclude: ["{test,examples,bench}/**/*"]

Metrics/BlockLength:
  Exclude: ["{test,examples,bench}/**/*"]

Metrics/ClassLength:
  Max: 400

Metrics/ModuleLength:
  Max: 400

Metrics/CyclomaticComplexity:
  Max: 12
  Exclude: ["{test,examples,bench}/**/*"]

Metrics/PerceivedComplexity:
  Max: 12
  Exclude: ["{test,examples,bench}/**/*"]

Metrics/ParameterLists:
  Max: 6
  Exclude: ["{test,examples,bench}/**/*"]

Metrics/BlockNesting:
  Exclude: ["{test,examples,bench}/**/*"]

# A kernel's text is its meaning: `out = a + b` fills an array, `x != x` finds a NaN, and the tests
# spell each construct in every way that Ruby allows. These cops would rewrite that.
Lint/AmbiguousBlockAssociation: { Exclude: ["{test,examples,bench}/**/*"] }
Lint/BinaryOperatorWithIdenticalOperands: { Exclude: ["{test,examples,bench}/**/*"] }
Lint/FloatComparison: { Exclude: ["{test,examples,bench}/**/*"] }
Lint/LiteralAsCondition: { Exclude: ["{test,examples,bench}/**/*"] }
Lint/ShadowedArgument: { Exclude: ["{test,examples,bench}/**/*"] }
Lint/UnreachableLoop: { Exclude: ["{test,examples,bench}/**/*"] }
Lint/UnusedBlockArgument: { Exclude: ["{test,examples,bench}/**/*"] }
Lint/UselessAssignment: { Exclude: ["{test,examples,bench}/**/*"] }
Lint/Void: { Exclude: ["{test,examples,bench}/**/*"] }
Style/BlockDelimiters: { Exclude: ["{test,examples,bench}/**/*"] }
Style/CombinableLoops: { Exclude: ["{test,examples,bench}/**/*"] }
Style/ConditionalAssignment: { Exclude: ["{test,examples,bench}/**/*"] }
Style/EachForSimpleLoop: { Exclude: ["{test,examples,bench}/**/*"] }
Style/EvenOdd: { Exclude: ["{test,examples,bench}/**/*"] }
Style/FloatDivision: { Exclude: ["{test,examples,bench}/**/*"] }
Style/GuardClause: { Exclude: ["{test,examples,bench}/**/*"] }
Style/IfUnlessModifier: { Exclude: ["{test,examples,bench}/**/*"] }
Style/InfiniteLoop: { Exclude: ["{test,examples,bench}/**/*"] }
Style/MultilineBlockChain: { Exclude: ["{test,examples,bench}/**/*"] }
Style/NestedTernaryOperator: { Exclude: ["{test,examples,bench}/**/*"] }
Style/Next: { Exclude: ["{test,examples,bench}/**/*"] }
Style/NumericPredicate: { Exclude: ["{test,examples,bench}/**/*"] }
Style/ParallelAssignment: { Exclude: ["{test,examples,bench}/**/*"] }
Style/SelfAssignment: { Exclude: ["{test,examples,bench}/**/*"] }
Style/Semicolon: { Exclude: ["{test,examples,bench}/**/*"] }
Style/SymbolProc: { Exclude: ["{test,examples,bench}/**/*"] }
Style/WhileUntilModifier: { Exclude: ["{test,examples,bench}/**/*"] }
Style/YodaCondition: { Exclude: ["{test,examples,bench}/**/*"] }
Style/ZeroLengthPredicate: { Exclude: ["{test,examples,bench}/**/*"] }
