"""The kernels of linear algebra, and the blocked algorithms that are made of them."""
