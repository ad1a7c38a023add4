"""`np.matrix`, which always has two axes and multiplies as a matrix.

It converts to no tensor: NumPy's functions give matrices for matrices, so their results stay unknown.
"""

import numpy as np
from dryfit.intrinsics import export, is_tensor, is_unknown, shape_of, unknown


def _plain(value):
    return value._array if not is_unknown(value) and isinstance(value, Matrix) else value


def _wrapped(array):
    return Matrix(array) if shape_of(array) is not None else unknown()


@export("np.{matrix,mat,asmatrix}")
class Matrix:
    def __init__(self, data, dtype=None, copy=True):
        data = unknown() if not is_unknown(data) and isinstance(data, str) else _plain(data)
        array = np.atleast_2d(data)
        self._array = array if len(shape_of(array) or ()) == 2 else np.array(unknown())

    @property
    def shape(self):
        return self._array.shape

    @property
    def T(self):
        return _wrapped(self._array.T)

    @property
    def A(self):
        return self._array

    def transpose(self):
        return self.T

    def __len__(self):
        return len(self._array)

    def __mul__(self, other):
        other = _plain(other)
        if shape_of(other) == ():
            return self
        return _wrapped(self._array @ np.atleast_2d(other))

    def __rmul__(self, other):
        return self if shape_of(other) == () else unknown()

    def __add__(self, other):
        return _wrapped(self._array + _plain(other))

    __radd__ = __sub__ = __rsub__ = __truediv__ = __add__

    def __getitem__(self, key):
        """A row stays a row, and a column a column."""
        part = self._array[key]
        if not is_tensor(part) or shape_of(part) is None:
            return unknown()
        if shape_of(part) == ():
            return part
        if len(shape_of(part)) == 1 and isinstance(key, tuple) and len(key) == 2:
            return _wrapped(part[:, None] if shape_of(key[1]) == () else part)
        return _wrapped(part)

    def __setitem__(self, key, value):
        pass
