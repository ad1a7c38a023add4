"""Pillow, OpenCV, scikit-image and imageio. Models are named by their import paths."""

from __future__ import annotations

from dryfit.interpreter import Machine

INERT = (
    "PIL.ImageDraw", "PIL.ImageFont", "PIL.ImageColor", "PIL.ImageFilter", "cv2.imshow",
    "cv2.waitKey", "cv2.namedWindow", "cv2.destroy", "cv2.VideoWriter", "cv2.setNumThreads",
    "cv2.getTextSize", "skimage.io.imshow", "skimage.io.show", "imageio.mimsave",
    "imageio.mimwrite", "imageio.get_writer",
    "PIL.Picture.load", "PIL.Picture.tobytes", "PIL.Picture.getbands", "PIL.Picture.getpixel",
)  # fmt: skip


def spellings(cx: Machine, path: str) -> list[str]:
    return [path.replace("cv2.cv2.", "cv2.").replace("imageio.v2.", "imageio.")]
