"""Keeping a user's kernel inside its buffers. Nothing here calls OpenCL.

`following` finds each access of a parsed kernel, with its place as a formula. For one launch, `proof` tells which of
them surely stay in range, and `rewriting` prints the kernel with checks for the others. `counts` chooses the threads.
"""
