"""The routines that `import highlevel.array` leaves for their first use."""

from ._routines import methods as _methods  # noqa: F401  # It adds what some methods of `Array` stand for.
from ._routines.applying import *
from ._routines.bin_edges import *
from ._routines.bits import *
from ._routines.calculus import *
from ._routines.convolution import *
from ._routines.correlations import *
from ._routines.einstein import *
from ._routines.files import *
from ._routines.fitting import *
from ._routines.histograms import *
from ._routines.indexing import *
from ._routines.interpolation import *
from ._routines.joining import *
from ._routines.logic import *
from ._routines.matrices import *
from ._routines.nans import *
from ._routines.padding import *
from ._routines.polynomials import *
from ._routines.printing import *
from ._routines.products import *
from ._routines.quantiles import *
from ._routines.rearranging import *
from ._routines.searching import *
from ._routines.sets import *
from ._routines.settings import *
from ._routines.sorting import *
from ._routines.special import *
from ._routines.statistics import *
from ._ufuncs.vectorize import *
