"""NumPy's functions, in a file for each topic of its reference. Each file lists what it adds to the namespace."""
