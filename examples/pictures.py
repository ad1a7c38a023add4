"""What the examples share: loading photographs, and saving results as one picture."""

from pathlib import Path

import numpy as np
import skimage.data
from matplotlib.figure import Figure
from PIL import Image, ImageOps
from sklearn.datasets import load_sample_images

SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")


def load_images(folder=None, longest=None):
    """A list of float32 RGB images in [0, 1], each of its own size.

    They are those in `folder`, or else seven that scikit-image and scikit-learn ship.
    An image with a side over `longest` is scaled down, keeping its proportions.
    """
    images = read_folder(folder) if folder else sample_images()
    if longest:
        for image in images:
            image.thumbnail((longest, longest))
    return [np.asarray(image, "float32") / 255 for image in images]


def sample_images():
    names = ("astronaut", "chelsea", "coffee", "rocket", "immunohistochemistry")
    arrays = [getattr(skimage.data, name)() for name in names] + load_sample_images().images
    return [Image.fromarray(array) for array in arrays]


def read_folder(folder):
    paths = sorted(path for path in Path(folder).glob("*") if path.suffix.lower() in SUFFIXES)
    if not paths:
        raise SystemExit(f"{folder} holds no images ({', '.join(SUFFIXES)})")
    return [ImageOps.exif_transpose(Image.open(path)).convert("RGB") for path in paths]


def random_crops(images, count, height, width, rng):
    """An array (count, height, width, channels) of pieces of the images that are large enough."""
    large = [image for image in images if image.shape[0] >= height and image.shape[1] >= width]
    if not large:
        raise SystemExit(f"no image is at least {height} high and {width} wide")
    crops = []
    for index in rng.integers(len(large), size=count):
        image = large[index]
        top = rng.integers(image.shape[0] - height + 1)
        left = rng.integers(image.shape[1] - width + 1)
        crops.append(image[top : top + height, left : left + width])
    return np.stack(crops)


def save_grid(path, rows, title=None, columns=()):
    """Save `rows`, a dict from a row's label to its images, with `columns` as headings.

    Colour images are clipped to [0, 1]. Those of one channel are drawn in grey, from 0 to 1
    unless their values go beyond that.
    """
    count = max(len(images) for images in rows.values())
    figure = Figure(figsize=(1.9 * count + 0.4, 1.9 * len(rows) + 0.6), layout="constrained")
    grid = figure.subplots(len(rows), count, squeeze=False)
    for cells, (label, images) in zip(grid, rows.items(), strict=True):
        cells[0].set_ylabel(label)
        for cell in cells:
            cell.set(xticks=[], yticks=[], frame_on=False)
        for cell, image in zip(cells, images, strict=False):
            draw(cell, np.asarray(image, "float32"))
    for cell, heading in zip(grid[0], columns, strict=False):
        cell.set_title(heading, fontsize="medium")
    if title:
        figure.suptitle(title)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
    print(f"wrote {path}")


def draw(cell, image):
    if image.ndim == 3 and image.shape[-1] > 1:
        cell.imshow(image.clip(0, 1))
    else:
        grey = image.reshape(image.shape[:2])
        cell.imshow(grey, cmap="gray", vmin=min(grey.min(), 0), vmax=max(grey.max(), 1))
