"""The last stage: from the typed tree to OpenCL C. It starts in `kernels`."""
