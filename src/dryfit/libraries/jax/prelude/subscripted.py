"""The objects that make arrays when they are subscripted."""

import numpy as np
from dryfit.intrinsics import export
from jax.internal import arrays_like


class Maker:
    def __init__(self, numpy_maker):
        self._numpy_maker = numpy_maker

    def __getitem__(self, key):
        return arrays_like(self._numpy_maker[key])


ROWS = export("jax.numpy.r_")(Maker(np.r_))
COLUMNS = export("jax.numpy.c_")(Maker(np.c_))
FULL_GRID = export("jax.numpy.mgrid")(Maker(np.mgrid))
OPEN_GRID = export("jax.numpy.ogrid")(Maker(np.ogrid))
KEY = export("jax.numpy.s_", "jax.ops.index")(np.s_)
