"""The objects that make arrays when they are subscripted."""

from dryfit.intrinsics import export
from np.internal import grid_subscript, join_subscript


class Joiner:
    def __init__(self, as_columns):
        self._as_columns = as_columns

    def __getitem__(self, key):
        return join_subscript(key, self._as_columns)


class Grid:
    def __init__(self, sparse):
        self._sparse = sparse

    def __getitem__(self, key):
        return grid_subscript(key, self._sparse)


class Key:
    def __getitem__(self, key):
        return key


ROWS = export("np.r_")(Joiner(as_columns=False))
COLUMNS = export("np.c_")(Joiner(as_columns=True))
FULL_GRID = export("np.mgrid")(Grid(sparse=False))
OPEN_GRID = export("np.ogrid")(Grid(sparse=True))
KEY = export("np.s_")(Key())
