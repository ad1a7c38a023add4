"""Write the small image files of tests/data/photos."""

from pathlib import Path

from PIL import Image

FOLDER = Path(__file__).with_name("photos")
ORIENTATION, QUARTER_TURN = 0x0112, 6

tags = Image.Exif()
tags[ORIENTATION] = QUARTER_TURN
Image.new("RGB", (8, 6)).save(FOLDER / "turned.jpg", exif=tags)
Image.new("RGB", (8, 6), "red").convert("P").save(FOLDER / "palette.png")
Image.new("RGBA", (8, 6)).save(FOLDER / "clear.png")
(FOLDER / "damaged.png").write_bytes((FOLDER / "clear.png").read_bytes()[:14])
