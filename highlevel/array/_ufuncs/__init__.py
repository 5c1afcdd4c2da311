"""The class of elementwise operations, and their methods."""
