"""The one way to launch: a kernel with its slots, and a prepared launch of it."""
