"""Kernels as typed trees, and their text in OpenCL C. Nothing here needs NumPy or a driver."""
