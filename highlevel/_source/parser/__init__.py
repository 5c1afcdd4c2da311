"""A parser of OpenCL C. `unit.parse` makes the nodes of `tree`, with the types of `types`, and `walking` visits them.

It reads what a compiler accepts, and is no judge of it. What it cannot follow raises `Unreadable`.
"""
