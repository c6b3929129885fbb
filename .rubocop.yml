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
  Exclude: &kernels
    - test/**/*
    - examples/**/*
    - bench/**/*
    - bin/support/demo.rb

Metrics/MethodLength:
  Max: 20
  Exclude: *kernels

Metrics/BlockLength:
  Exclude: *kernels

Metrics/ClassLength:
  Max: 400

Metrics/ModuleLength:
  Max: 400

Metrics/CyclomaticComplexity:
  Max: 12
  Exclude: *kernels

Metrics/PerceivedComplexity:
  Max: 12
  Exclude: *kernels

Metrics/ParameterLists:
  Max: 6
  Exclude: *kernels

Metrics/BlockNesting:
  Exclude: *kernels

# A kernel's text is its meaning: `out = a + b` fills an array, `x != x` finds a NaN, and the tests
# spell each construct in every way that Ruby allows. These cops would rewrite that.
Lint/UselessAssignment:
  Exclude: *kernels

Lint/UnusedBlockArgument:
  Exclude: *kernels

Lint/ShadowedArgument:
  Exclude: *kernels

Lint/FloatComparison:
  Exclude: *kernels

Lint/BinaryOperatorWithIdenticalOperands:
  Exclude: *kernels

Lint/LiteralAsCondition:
  Exclude: *kernels

Lint/UnreachableLoop:
  Exclude: *kernels

Lint/Void:
  Exclude: *kernels

Style/ParallelAssignment:
  Exclude: *kernels

Style/NumericPredicate:
  Exclude: *kernels

Style/SelfAssignment:
  Exclude: *kernels

Style/Semicolon:
  Exclude: *kernels

Style/EvenOdd:
  Exclude: *kernels

Style/ConditionalAssignment:
  Exclude: *kernels

Style/IfUnlessModifier:
  Exclude: *kernels

Style/InfiniteLoop:
  Exclude: *kernels

Style/NestedTernaryOperator:
  Exclude: *kernels

Style/CombinableLoops:
  Exclude: *kernels

Style/EachForSimpleLoop:
  Exclude: *kernels

Style/Next:
  Exclude: *kernels

Style/GuardClause:
  Exclude: *kernels

Style/FloatDivision:
  Exclude: *kernels

Style/ZeroLengthPredicate:
  Exclude: *kernels

Style/SymbolProc:
  Exclude: *kernels

Style/YodaCondition:
  Exclude: *kernels

Style/WhileUntilModifier:
  Exclude: *kernels
