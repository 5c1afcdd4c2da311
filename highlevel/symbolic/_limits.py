"""Bounds on trees and on the text of formulas. docs/symbolic.md states them for users."""

NESTING = 100  # of statements, of lists in a body, and of a formula's parentheses and powers
PRINTED_NODES = 1_000_000  # A part that is used twice is printed twice, so a small tree can have an endless text.
# Compilers recurse over an expression, and crash when the stack runs out. One more term of a sum costs them least.
LOADED_DEPTH = 20_000
NESTED_COST = 10
FORMULA_CHARACTERS = 200_000
FORMULA_EXPONENT = 64
