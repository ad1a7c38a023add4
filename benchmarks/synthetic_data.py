"""Small data files in the layouts that programs of the corpus read. Each function fills a folder."""

import pickle
import string

import numpy as np
from PIL import Image


def _path(folder, name):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _photo(folder, name, width, height):
    pixels = np.random.default_rng(0).integers(0, 256, (height, width, 3), "uint8")
    Image.fromarray(pixels).save(_path(folder, name))


def citations(folder):
    """Cora's layout: a paper's number, its words and its topic; and pairs of papers."""
    papers, chance = 1650, np.random.default_rng(0)
    words = chance.integers(0, 2, (papers, 23))
    rows = [
        "\t".join([str(100 + paper), *map(str, words[paper]), f"Topic_{paper % 7}"])
        for paper in range(papers)
    ]
    _path(folder, "cora/cora.content").write_text("\n".join(rows) + "\n")
    pairs = 100 + chance.integers(0, papers, (900, 2))
    np.savetxt(folder / "cora/cora.cites", pairs, "%d", "\t")


def segmented_photos(folder):
    """The layout and the size of BSDS300."""
    for part, count in (("train", 5), ("test", 3)):
        for number in range(count):
            _photo(folder, f"dataset/BSDS300/images/{part}/{number}.jpg", 481, 321)
    _photo(folder, "small.jpg", 45, 30)


def photos(folder):
    for number in range(5):
        _photo(folder, f"photos/all/{number}.jpg", 64 + 3 * number, 48)
    _photo(folder, "style.jpg", 52, 44)


def articles(folder):
    """WikiText's layout: three files of words that spaces separate."""
    chance = np.random.default_rng(0)
    for part, count in (("train", 70), ("valid", 40), ("test", 30)):
        lines = [" ".join(f"w{n}" for n in chance.integers(0, 90, 13)) for _ in range(count)]
        _path(folder, f"data/wikitext-2/{part}.txt").write_text("\n".join(lines) + "\n")


def tokens(folder):
    """What nanoGPT's scripts prepare from a text of single characters."""
    letters = "\n " + string.ascii_letters
    for part, count in (("train", 3000), ("val", 500)):
        numbers = np.random.default_rng(0).integers(0, len(letters), count, "uint16")
        numbers.tofile(_path(folder, f"data/openwebtext/{part}.bin"))
    facts = {
        "vocab_size": len(letters),
        "itos": dict(enumerate(letters)),
        "stoi": {letter: number for number, letter in enumerate(letters)},
    }
    (folder / "data/openwebtext/meta.pkl").write_bytes(pickle.dumps(facts))
