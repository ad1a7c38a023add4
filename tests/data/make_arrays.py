"""Write the small stored arrays in `arrays/`."""

from pathlib import Path

import h5py
import numpy as np

FOLDER = Path(__file__).with_name("arrays")

np.save(FOLDER / "single.npy", np.zeros((3, 2), "float32"))
np.savez_compressed(FOLDER / "several.npz", labels=np.arange(4))
with h5py.File(FOLDER / "nested.h5", "w") as file:
    file["train/images"] = np.zeros((4, 2, 2), "uint8")
