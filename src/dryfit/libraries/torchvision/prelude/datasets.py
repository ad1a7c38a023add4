"""torchvision's datasets: the sizes of the published ones, and folders of images."""

from dryfit.intrinsics import (
    below,
    differ,
    export,
    is_constant,
    is_tensor,
    is_unknown,
    new_size,
    noted,
    repeated,
    same,
    shape_of,
    tensor,
    top_of,
    unknown,
)
from torch.utils.data import Dataset
from torch.utils.data.internal import any_label, numbered
from torchvision.datasets import default_loader
from torchvision.internal import dataset_picture, folder_samples

IMG_EXTENSIONS = export("torchvision.datasets.IMG_EXTENSIONS")(
    (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")
)


@export("torchvision.datasets.VisionDataset")
class VisionDataset(Dataset):
    def __init__(self, root=None, transforms=None, transform=None, target_transform=None):
        self.root = root
        self.transforms, self.transform = transforms, transform
        self.target_transform = target_transform


def _some_rows():
    return new_size("length", 1, name="n")


def _look_up(table, key):
    return None if is_unknown(key) else table.get(key)


class Labelled(VisionDataset):
    """Images with a class each. `_top` is the largest label, if they are numbered from 0."""

    _sides = (None, None)
    _channels = 3
    _class_count = _top = None

    def _describe(self, root, rows, transform, target_transform):
        VisionDataset.__init__(self, root, None, transform, target_transform)
        name = self._name
        self._rows = _some_rows() if rows is None else noted(rows, f"{name} has {rows} images here")
        if self._sides[0] is not None:
            text = f"the images of {name} are {self._sides[0]} by {self._sides[1]}"
            self._sides = tuple([noted(side, text) for side in self._sides])
        if self._channels is not None:
            kind = "grey, with 1 channel" if self._channels == 1 else "in colour, with 3 channels"
            self._channels = noted(self._channels, f"the images of {name} are {kind}")
        count = new_size(low=1, name="classes")
        if self._class_count is not None:
            text = f"{name} has {self._class_count} classes"
            count, self._top = noted(self._class_count, text), numbered(self._class_count, text)
        self.classes = repeated([(unknown("str"), count)])
        self._label = new_size("data", 0, self._top, "y")

    def __len__(self):
        return self._rows

    def _picture(self, index):
        return dataset_picture(*self._sides, self._channels)

    def _has_own_labels(self):
        return True

    def _target(self, index):
        return new_size("data", 0, self._top, "y")

    def __getitem__(self, index, labelled=False):
        image, target = self._picture(index), self._target(index)
        if self.transform is not None:
            image = self.transform(image)
        if self.target_transform is not None:
            target = self.target_transform(target)
        elif labelled and self._top is not None and self._has_own_labels():
            target = any_label(self._top)
        return image, target

    _labelled_getitem = __getitem__


class InMemory(Labelled):
    """Programs read and replace `data` and the labels, so the items are made from those."""

    _kind = "np.ndarray"
    _labels_name = "targets"
    _lists_labels = _channels_first = False

    def _describe(self, root, rows, transform, target_transform):
        super()._describe(root, rows, transform, target_transform)
        rows, sides, channels = self._rows, self._sides, self._channels
        shape = (channels, *sides) if self._channels_first else (*sides, channels)
        self.data = tensor((rows, *(sides if channels == 1 else shape)), "uint8", self._kind)
        if self._lists_labels:
            self._labels = repeated([(self._label, rows)])
        else:
            self._labels = tensor((rows,), "int64", self._kind, self._top)
        setattr(self, self._labels_name, self._labels)

    def __len__(self):
        return len(self.data)

    def _picture(self, index):
        shape = shape_of(self.data) if is_tensor(self.data) else None
        if shape is None or len(shape) != (3 if self._channels == 1 else 4):
            return dataset_picture(None, None, None)
        if len(shape) == 3:
            return dataset_picture(shape[1], shape[2], self._channels)
        return dataset_picture(*(shape[2:] + shape[1:2] if self._channels_first else shape[1:]))

    def _has_own_labels(self):
        labels = getattr(self, self._labels_name)
        if is_unknown(labels) or labels is not self._labels or not same(len(self), self._rows):
            return False
        return same(labels[0], self._label) if self._lists_labels else top_of(labels) is not None

    def _target(self, index):
        labels = getattr(self, self._labels_name)
        if self._has_own_labels():
            return super()._target(index)
        return new_size("data", None) if self._kind == "torch.Tensor" else labels[index]


class TrainOrTest(InMemory):
    def __init__(self, root, train=True, transform=None, target_transform=None, download=False):
        self.train = train
        rows = None if is_unknown(train) else self._lengths[0 if train else 1]
        self._describe(root, rows, transform, target_transform)


@export("torchvision.datasets.MNIST")
class MNIST(TrainOrTest):
    _name, _lengths, _sides, _channels, _class_count = "MNIST", (60000, 10000), (28, 28), 1, 10
    _kind = "torch.Tensor"

    @property
    def train_data(self):
        return self.data

    @property
    def train_labels(self):
        return self.targets

    test_data, test_labels = train_data, train_labels


@export("torchvision.datasets.FashionMNIST")
class FashionMNIST(MNIST):
    _name = "Fashion-MNIST"


@export("torchvision.datasets.KMNIST")
class KMNIST(MNIST):
    _name = "Kuzushiji-MNIST"


# The letters are numbered from 1, which makes 27 classes of them.
_EMNIST = {
    "byclass": (697932, 116323, 62),
    "bymerge": (697932, 116323, 47),
    "balanced": (112800, 18800, 47),
    "letters": (124800, 20800, 27),
    "digits": (240000, 40000, 10),
    "mnist": (60000, 10000, 10),
}


@export("torchvision.datasets.EMNIST")
class EMNIST(MNIST):
    _name = "EMNIST"

    def __init__(self, root, split, **options):
        self.split = split
        *self._lengths, self._class_count = _look_up(_EMNIST, split) or (None, None, None)
        super().__init__(root, **options)


@export("torchvision.datasets.USPS")
class USPS(TrainOrTest):
    _name, _lengths, _sides, _channels, _class_count = "USPS", (7291, 2007), (16, 16), 1, 10
    _lists_labels = True


@export("torchvision.datasets.CIFAR10")
class CIFAR10(TrainOrTest):
    _name, _lengths, _sides, _class_count = "CIFAR-10", (50000, 10000), (32, 32), 10
    _lists_labels = True


@export("torchvision.datasets.CIFAR100")
class CIFAR100(CIFAR10):
    _name, _class_count = "CIFAR-100", 100


class BySplit(Labelled):
    def __init__(self, root, split="train", transform=None, target_transform=None, download=False):
        self.split = split
        self._describe(root, _look_up(self._lengths, split), transform, target_transform)


@export("torchvision.datasets.SVHN")
class SVHN(BySplit, InMemory):
    _name, _sides, _class_count = "SVHN", (32, 32), 10
    _lengths = {"train": 73257, "test": 26032, "extra": 531131}
    _labels_name, _channels_first = "labels", True


@export("torchvision.datasets.STL10")
class STL10(InMemory):
    _name, _sides, _class_count = "STL-10", (96, 96), 10
    _lengths = {"train": 5000, "test": 8000, "unlabeled": 100000, "train+unlabeled": 105000}
    _labels_name, _channels_first = "labels", True

    def __init__(
        self, root, split="train", folds=None, transform=None, target_transform=None, download=False
    ):
        self.split = split
        rows = _look_up(self._lengths, split) if folds is None else None
        self._describe(root, rows, transform, target_transform)
        if is_unknown(split) or "unlabeled" in split:
            self.labels = tensor((self._rows,), "int64", self._kind)


@export("torchvision.datasets.Flowers102")
class Flowers102(BySplit):
    _name, _lengths, _class_count = "Flowers-102", {"train": 1020, "val": 1020, "test": 6149}, 102


@export("torchvision.datasets.Food101")
class Food101(BySplit):
    _name, _lengths, _class_count = "Food-101", {"train": 75750, "test": 25250}, 101


@export("torchvision.datasets.GTSRB")
class GTSRB(BySplit):
    _name, _lengths, _class_count = "GTSRB", {"test": 12630}, 43


@export("torchvision.datasets.EuroSAT")
class EuroSAT(Labelled):
    _name, _sides, _class_count = "EuroSAT", (64, 64), 10

    def __init__(self, root, transform=None, target_transform=None, download=False):
        self._describe(root, 27000, transform, target_transform)


@export("torchvision.datasets.ImageNet")
class ImageNet(Labelled):
    """It reads a folder, in which people often keep only a part of it."""

    _name = "ImageNet"

    def __init__(self, root, split="train", transform=None, target_transform=None):
        self._describe(root, None, transform, target_transform)


@export("torchvision.datasets.LSUN")
class LSUN(Labelled):
    _name = "LSUN"

    def __init__(self, root, classes="train", transform=None, target_transform=None):
        self._describe(root, None, transform, target_transform)


_CELEBA_TARGETS = {"attr": (40,), "identity": (), "bbox": (4,), "landmarks": (10,)}


@export("torchvision.datasets.CelebA")
class CelebA(Labelled):
    _name, _sides = "CelebA", (218, 178)
    _lengths = {"train": 162770, "valid": 19867, "test": 19962, "all": 202599}

    def __init__(
        self,
        root,
        split="train",
        target_type="attr",
        transform=None,
        target_transform=None,
        download=False,
    ):
        self.target_type = target_type if isinstance(target_type, list) else [target_type]
        self._describe(root, _look_up(self._lengths, split), transform, target_transform)

    def _target(self, index):
        shapes = [_look_up(_CELEBA_TARGETS, name) for name in self.target_type]
        targets = tuple([tensor(shape, "int64", "torch.Tensor") for shape in shapes])
        return targets[0] if len(targets) == 1 else targets or None


@export("torchvision.datasets.FakeData")
class FakeData(Labelled):
    _name = "FakeData"

    def __init__(
        self,
        size=1000,
        image_size=(3, 224, 224),
        num_classes=10,
        transform=None,
        target_transform=None,
        random_offset=0,
    ):
        VisionDataset.__init__(self, None, None, transform, target_transform)
        self._rows = self.size = size
        self.image_size, self.num_classes = image_size, num_classes
        # Labels are drawn at random, so only many of them are sure to reach the last class.
        if below(20 * num_classes, size):
            self._top = numbered(num_classes, f"this FakeData has {num_classes} classes")

    def _picture(self, index):
        size = self.image_size
        if differ(len(size), 3):
            return dataset_picture(size[0], size[1], 1)
        return dataset_picture(size[1], size[2], size[0])


@export("torchvision.datasets.DatasetFolder")
class DatasetFolder(Labelled):
    """`_found` is the list of samples that was read from the folder, if one was."""

    _found = None

    def __init__(
        self,
        root,
        loader,
        extensions=None,
        transform=None,
        target_transform=None,
        is_valid_file=None,
        allow_empty=False,
    ):
        VisionDataset.__init__(self, root, None, transform, target_transform)
        self.loader, self.extensions = loader, extensions
        usual = is_valid_file is None and self._reads_as_usual()
        found = folder_samples(root, extensions) if usual else None
        if found is None or is_unknown(found):
            self.classes = repeated([(unknown("str"), new_size(low=1, name="classes"))])
            self.samples = repeated([((unknown("str", True), new_size("data")), _some_rows())])
        else:
            self.classes, self.samples = found
            self._found, self._rows = self.samples, len(self.samples)
            count = len(self.classes)
            self._top = numbered(count, f"the folder {root} has {count} classes")
        self.class_to_idx = {name: index for index, name in enumerate(self.classes)}
        self.targets = repeated([(new_size("data", 0, self._top), len(self.samples))])

    def find_classes(self, directory):
        return unknown(), unknown()

    @staticmethod
    def make_dataset(directory, *args, **options):
        return unknown()

    def _reads_as_usual(self):
        own, usual = type(self), DatasetFolder
        return own.find_classes is usual.find_classes and own.make_dataset is usual.make_dataset

    def __len__(self):
        return len(self.samples)

    def _picture(self, index):
        return self.loader(self.samples[index][0])

    def _target(self, index):
        return self.samples[index][1]

    def _has_own_labels(self):
        if is_unknown(self.samples) or self.samples is not self._found:
            return False
        last = self.samples[-1][1]
        return is_constant(last) and same(last, self._top) and same(len(self), self._rows)


@export("torchvision.datasets.ImageFolder")
class ImageFolder(DatasetFolder):
    def __init__(
        self,
        root,
        transform=None,
        target_transform=None,
        loader=default_loader,
        is_valid_file=None,
        allow_empty=False,
    ):
        super().__init__(root, loader, IMG_EXTENSIONS, transform, target_transform, is_valid_file)
        self.imgs = self.samples
