"""The second stage: from a function's syntax tree to the typed tree. It starts in `statements`."""
