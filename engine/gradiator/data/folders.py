"""A folder or a zip, which holds either IDX files or a folder of images for each class."""

from __future__ import annotations

import functools
import io
import itertools
from collections.abc import Callable, Mapping
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import numpy as np

from gradiator.data import limits, zips
from gradiator.data.dataset import DataError, Split
from gradiator.data.plain import shown
from gradiator.data.samples import IDX_NAME, SPLIT_WORDS, Samples, paired, read_idx
from gradiator.data.sources import File, reading
from gradiator.data.wording import some, tidy
from gradiator.graph import BYTE, Array

if TYPE_CHECKING:
    from PIL.Image import Image

type Members = Mapping[str, Callable[[], bytes]]  # by path, with "/"

FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}
LONGEST_SIDE = 64  # larger images are scaled down to this, unless a size is asked for


def read_folder(folder: Path, image_size: int | None = None) -> Samples:
    paths = list(itertools.islice(filter(Path.is_file, folder.rglob("*")), limits.MOST_FILES + 1))
    limits.check(len(paths), limits.MOST_FILES, folder.name, "files or more")
    members = {path.relative_to(folder).as_posix(): functools.partial(_content, path) for path in paths}
    return _read(folder.resolve().name, members, image_size)


def read_zip(file: File, image_size: int | None = None) -> Samples:
    """Nothing is unpacked to disk, so the members' paths are only names."""
    with reading(file.name, "a zip"), file.unzipped() as archive:
        files = [each for each in archive.infolist() if not each.is_dir()]
        members = {each.filename.replace("\\", "/"): functools.partial(zips.unpacked, archive, each) for each in files}
        return _read(file.name, members, image_size)


def read_idx_pair(path: Path) -> Samples:
    """One IDX file, and its partner beside it."""
    images = path.with_name(path.name.replace("labels", "images").replace("idx1", "idx3"))
    labels = path.with_name(path.name.replace("images", "labels").replace("idx3", "idx1"))
    return _read(images.name, {each.name: functools.partial(_content, each) for each in (images, labels)}, None)


def _content(path: Path) -> bytes:
    return File.at(path).content


def _read(name: str, members: Members, image_size: int | None) -> Samples:
    paths = sorted(path for path in members if not any(part.startswith((".", "__MACOSX")) for part in path.split("/")))
    if idx := [path for path in paths if IDX_NAME.fullmatch(path)]:
        arrays: dict[str, Array] = {}
        for path in idx:
            arrays[path] = read_idx(File(tidy(path), members[path]()))
            limits.check_unpacked(sum(each.nbytes for each in arrays.values()), name)
        with reading(name, "IDX"):
            return paired(name, arrays)
    images = [path for path in paths if PurePosixPath(path).suffix.lower() in SUFFIXES]
    others = sorted({*paths} - {*images})
    notes = [f"Passed over files that are not images: {some(others)}."] * bool(others)
    splits, classes = _sorted_into_classes(name, images)
    pixels = _pixels(name, images, members, image_size, notes)
    return Samples.of(name, {split: (pixels[rows], classes[rows]) for split, rows in splits.items()}, notes)


def _sorted_into_classes(name: str, paths: list[str]) -> tuple[dict[Split, list[int]], Array]:
    """The rows of each split and the class of each row, from paths such as pets/train/cat/1.png."""
    folders = [path.split("/")[:-1] for path in paths]
    while any(len(each) > 1 for each in folders) and all(each[:1] == folders[0][:1] for each in folders):
        folders = [each[1:] for each in folders]
    has_splits = any(len(each) > 1 and SPLIT_WORDS.get(each[0].lower()) == "train" for each in folders)
    splits: dict[Split, list[int]] = {}
    for row, (path, each) in enumerate(zip(paths, folders, strict=True)):
        if len(each) <= has_splits or (has_splits and each[0].lower() not in SPLIT_WORDS):
            raise DataError(f"{name}: {shown(path)} is in no class's folder. Move it into one, or remove it.")
        splits.setdefault(SPLIT_WORDS[each[0].lower()] if has_splits else "train", []).append(row)
    classes = [tidy(each[has_splits]) for each in folders]
    if len({*classes}) < 2:
        raise DataError(
            f"{name} needs a folder of images for each of two or more classes, as in cats/1.png, dogs/1.png."
        )
    limits.check(len({*classes}), limits.MOST_CLASSES, name, "classes")
    return splits, np.array(classes)


def _pixels(name: str, paths: list[str], members: Members, side: int | None, notes: list[str]) -> Array:
    """All the images at one size, as [image, channel, height, width]."""
    if side is not None and not (isinstance(side, int) and side > 0):
        raise DataError(f"image_size must be a whole number above 0, not {side!r}.")
    sizes = {_opened(name, path, members).size for path in paths}
    longest = max(map(max, sizes))
    is_kept = side is None and len(sizes) == 1 and longest <= LONGEST_SIDE
    width, height = min(sizes) if is_kept else (side or min(longest, LONGEST_SIDE),) * 2
    advice = "Use fewer images, or a smaller image_size."
    limits.check(len(paths) * 3 * width * height, limits.MOST_NUMBERS, name, "numbers", advice)
    pixels = np.empty((len(paths), 3, height, width), BYTE)
    for row, path in enumerate(paths):
        with reading(f"{name}: {shown(path)}", "an image"):
            pixels[row] = _fitted(_opened(name, path, members), (width, height)).transpose(2, 0, 1)
    if sizes != {(width, height)}:
        notes.append(f"Scaled the images to {width}×{height}, cutting off the sides of those that are not square.")
    return pixels[:, :1] if (pixels == pixels[:, :1]).all() else pixels


def _opened(name: str, path: str, members: Members) -> Image:
    """Only the header is decoded so far."""
    import PIL.Image

    with reading(f"{name}: {shown(path)}", "an image"):
        image = PIL.Image.open(io.BytesIO(members[path]()), formats=FORMATS)
    limits.check(image.width * image.height, limits.MOST_PIXELS, f"{name}: {shown(path)}", "pixels", "Scale it down.")
    return image


def _fitted(image: Image, size: tuple[int, int]) -> Array:
    import PIL.Image
    from PIL import ImageOps

    image.draft(None, (2 * max(size),) * 2)  # a large JPEG decodes far quicker at a part of its size
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):  # 16 bits, which Pillow would clip to 8
        image = PIL.Image.fromarray((np.asarray(image) >> 8).astype(BYTE))
    fitted = ImageOps.fit(image.convert("RGBA"), size)
    return np.asarray(PIL.Image.alpha_composite(PIL.Image.new("RGBA", size, "white"), fitted))[..., :3]
