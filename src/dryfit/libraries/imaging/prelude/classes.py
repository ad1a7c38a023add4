"""The classes of the imaging libraries."""

from dryfit.intrinsics import export, new_size, tensor, unknown


@export("PIL.Image.Image")
class Image:
    _kinds = ("PIL.Picture",)


@export("PIL.ImageEnhance.{Brightness,Color,Contrast,Sharpness}")
class Enhancer:
    def __init__(self, image):
        self.image = image

    def enhance(self, factor):
        return self.image.copy()


@export("cv2.VideoCapture")
class VideoCapture:
    def __init__(self, *source, **options):
        self._renew()

    def _renew(self):
        self._shape = (new_size(low=1, name="height"), new_size(low=1, name="width"), 3)

    def open(self, *source, **options):
        self._renew()
        return unknown("bool")

    def set(self, setting, value):
        # A camera may give another size than the one that is asked for.
        return self.open()

    def read(self, *buffer):
        return unknown("bool", True), tensor(self._shape, "uint8", "np.ndarray")

    retrieve = read
