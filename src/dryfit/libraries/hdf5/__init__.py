"""h5py: the shapes of the datasets in a file that is opened for reading."""

INERT = ("h5py",)
