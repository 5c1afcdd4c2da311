"""Bounds on what the package reads and keeps. docs/guarantees.md states them for users."""

SOURCE_BYTES = 16 << 20  # a source with its headers in place
BINARY_BYTES = 1 << 30
INCLUDE_DEPTH = 100
INCLUDES = 10_000
SCANNED_TOKENS = 2_000_000  # after macros are expanded
SYNTAX_DEPTH = 128  # of brackets, statements, prefix operators or macro arguments within each other
EXPRESSION_TERMS = 900_000
FOLLOWED_STEPS = 400_000  # operations of one kernel, with each function counted for each call
CHECKED_BYTES = 4096  # in one access. A stray one is sent to spare memory of this size.
REPORT_BYTES = 128  # in which a kernel tells of a stray access
TYPE_DEPTH = 32
TYPE_MEMBERS = 4096  # of one struct, those of nested ones included
POOL_BYTES = 512 << 20  # idle in the host's memory, for each pool
IDLE_SHARE = 4  # A device's idle buffers take at most one in this many of its bytes.

# Of kernels that are written in Python. docs/language.md states these.
INFERRED_STATEMENTS = 50_000  # with each function counted for each call, and each loop for each guess at its types
PRIVATE_BYTES = 64 << 10  # in one private array

# Of symbolic trees and the text of formulas. docs/symbolic.md states these.
NESTING = 100  # of statements, of lists in a body, and of a formula's parentheses and powers
PRINTED_NODES = 1_000_000  # A part that is used twice is printed twice, so a small tree can have an endless text.
# Compilers recurse over an expression, and crash when the stack runs out. One more term of a sum costs them least.
LOADED_DEPTH = 20_000
NESTED_COST = 10
FORMULA_CHARACTERS = 200_000
FORMULA_EXPONENT = 64
