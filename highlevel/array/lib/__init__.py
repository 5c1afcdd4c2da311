"""Of `numpy.lib`, the views with strides of your own."""

from . import stride_tricks

__all__ = ["stride_tricks"]
