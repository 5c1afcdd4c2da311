"""One call: its arguments, its launch and its outputs."""
