"""OpenCL C types as NumPy sees them, and checked conversion to them. Nothing here calls OpenCL."""
