"""Bounds on trees and on the text of formulas. docs/symbolic.md states them for users."""

NESTING = 100  # of statements, of lists in a body, and of a formula's parentheses and powers
PRINTED_NODES = 1_000_000  # A part that is used twice is printed twice, so a small tree can have an endless text.
LOADED_DEPTH = 1_000  # of an expression. Compilers recurse, and a few times this overflows the stack of the process.
FORMULA_CHARACTERS = 200_000
FORMULA_EXPONENT = 64
