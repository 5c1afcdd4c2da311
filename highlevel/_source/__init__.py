"""Kernel source as text. Nothing here calls OpenCL or imports NumPy."""
