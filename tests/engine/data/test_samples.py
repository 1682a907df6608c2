import functools
import gzip
import hashlib
import http.server
import io
import tarfile
import threading
import zipfile
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import gradiator as gr
from gradiator.data import downloads, full, limits
from gradiator.data.dataset import DataError
from gradiator.data.loading import READERS, dataset_of, read_bytes
from gradiator.data.table_formats import read_excel, read_parquet
from tests.engine.data.test_tables import SAVED

IMAGES = np.random.RandomState(0).randint(0, 256, (30, 8, 6), np.uint8)
LABELS = np.arange(30, dtype=np.uint8) % 3


def npz(**arrays):
    np.savez_compressed(file := io.BytesIO(), **arrays)
    return file.getvalue()


def idx(array):
    return gzip.compress(bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes())


def png(array):
    Image.fromarray(array).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return file.getvalue()


def saved(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


IDX = dict(zip(downloads.IDX_FILES, map(idx, (IMAGES, LABELS, IMAGES[:6], LABELS[:6])), strict=True))
PETS = {f"pets/{('cat', 'dog', 'émeu')[n % 3]}/{n:02}.png": png(image) for n, image in enumerate(IMAGES)}
FILES = {"a.npz": npz(x=IMAGES, y=LABELS), "idx.zip": zipped(IDX), "pets.zip": zipped(PETS)}


@pytest.mark.parametrize("source", [*FILES, "pets", "idx", "idx/train-labels-idx1-ubyte.gz"])
def test_every_format_gives_the_same_images(tmp_path, source):
    saved(tmp_path, FILES | PETS | {f"idx/{name}": content for name, content in IDX.items()})
    data = gr.load_dataset(tmp_path / source, validation=0)
    order = np.argsort(data.train["labels"], kind="stable")
    np.testing.assert_array_equal(data.train["inputs"][order, 0], IMAGES[np.argsort(LABELS, kind="stable")])
    assert data.class_names == (("cat", "dog", "émeu") if "pets" in source else ("0", "1", "2"))
    assert data.size("test") == (6 if source in ("idx", "idx.zip") else 0)


def test_arrays_are_known_by_their_names_and_labels_by_their_values():
    colour = np.stack([IMAGES] * 3, -1)
    content = npz(x_train=colour, y_train=LABELS + 1, x_test=colour[:4], y_test=LABELS[:4] + 1, extra=LABELS)
    data = dataset_of(read_bytes("a.npz", content))
    assert (data.input_shape, data.class_names, data.size("test")) == ((3, 8, 6), ("1", "2", "3"), 4)
    assert "Passed over 'extra'." in data.notes
    assert dataset_of(read_bytes("a.npz", npz(X=np.eye(30), y=np.arange(30) / 7))).classes == 0


def test_images_of_any_size_and_kind_are_brought_to_one(tmp_path):
    red = np.zeros((200, 300, 3), np.uint8) + np.uint8([255, 0, 0])
    files = {
        "train/a/red.png": png(red),
        "train/b/clear.png": png(np.zeros((9, 9, 4), np.uint8)),
        "train/b/deep.png": png(np.full((9, 9), 100 * 256, np.uint16)),
        "val/b/grey.png": png(IMAGES[0]),
        "readme.txt": b"",
        "__MACOSX/train/a/._red.png": b"",
    }
    data = gr.load_dataset(saved(tmp_path, files), image_size=3)
    assert data.train["inputs"][:, :, 1, 1].tolist() == [[255, 0, 0], [255, 255, 255], [100, 100, 100]]
    assert data.validation["labels"].tolist() == [1]
    assert "'readme.txt'" in data.notes[0] and "3×3" in data.notes[1]


@pytest.mark.parametrize("preset", ["penguins", "mnist-cnn", "mnist-mlp", "autoencoder"])
def test_a_preset_trains_on_other_images(tmp_path, preset):
    run = gr.Experiment.load(preset, data=saved(tmp_path, PETS)).start("numpy")
    run.step(2)
    assert run.data.name == tmp_path.name and np.isfinite(run.history["loss"]).all()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.npz", npz(x=np.array([{}, {}]), y=LABELS[:2]), "allow_pickle=False"),
        ("a.npz", npz(p=IMAGES, q=LABELS), "holds 'p', 'q', but needs inputs"),
        ("a.npz", npz(x=IMAGES, y=LABELS[:9]), "same number of rows"),
        ("a.zip", zipped(PETS | {"pets/cat/bad.png": b"no"}), "'pets/cat/bad.png' could not be read as an image"),
        ("a.zip", zipped(PETS | {"pets/loose.png": png(IMAGES[0])}), "'pets/loose.png' is in no class's folder"),
        ("a.zip", zipped({"images.idx": bytes([0, 0, 8, 2]) + b"\xff" * 8}), "Unpacked, images.idx has"),
        ("a.zip", zipped({"images.idx": bytes([0, 0, 8, 1, 0, 0, 0, 9, 1])}), "cut short"),
        ("a.exe", b"", "Use a file that ends in .csv"),
    ],
    ids=range(8),
)
def test_a_faulty_file_is_refused_with_its_cause(name, content, message):
    with pytest.raises(DataError, match=message):
        dataset_of(read_bytes(name, content))


@pytest.mark.parametrize("limit", ["FILE_BYTES", "UNPACKED_BYTES", "FILES", "PIXELS", "NUMBERS", "CLASSES"])
def test_images_over_a_limit_are_refused(monkeypatch, tmp_path, limit):
    monkeypatch.setattr(limits, f"MOST_{limit}", 2)
    with pytest.raises(DataError, match=r"and the limit is 2\."):
        gr.load_dataset(saved(tmp_path, FILES) / "pets.zip")


def is_read_or_refused(name, content):
    try:
        data = dataset_of(read_bytes(name, content))
    except DataError as error:
        return bool(str(error))
    return all(np.isfinite(array).all() for array in data.arrays().values())


WHOLE = {name: each.encode() if isinstance(each, str) else each for name, each in (SAVED | FILES).items()}
UNCONFINED = {".xlsx": read_excel, ".parquet": read_parquet}  # a process for each input would be slow
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=200)


@SEEDED
@given(st.sampled_from(sorted(WHOLE)), st.floats(0, 1), st.integers(0, 40), st.binary(max_size=4))
def test_a_damaged_file_is_read_or_refused(name, where, removed, added):
    at = int(where * len(WHOLE[name]))
    with mock.patch.dict(READERS, UNCONFINED):
        assert is_read_or_refused(name, WHOLE[name][:at] + added + WHOLE[name][at + removed :])


CELLS = st.sampled_from(["1", "2", "1,5", "1.000", "", "NA", "5%", "a"]) | st.text("01.,-+e$ '\"\n;é٣", max_size=5)


@SEEDED
@given(st.lists(st.lists(CELLS, min_size=3, max_size=3), max_size=8), st.sampled_from(",;\t"))
def test_any_cells_are_read_or_refused(rows, separator):
    assert is_read_or_refused("a.csv", "\n".join(map(separator.join, ["xzy", *rows])).encode())


def cifar():
    records = np.column_stack([np.arange(20) % 10, np.tile(np.repeat([10, 20, 30], 1024), (20, 1))]).astype(np.uint8)
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        for name in ("data_batch_2.bin", "test_batch.bin", "data_batch_1.bin", "batches.meta.txt"):
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}")
            member.size = records.size
            archive.addfile(member, io.BytesIO(records.tobytes()))
    return file.getvalue()


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """Small stand-ins for the full sets, on a local server."""
    files = {f"{family}/{name}": each for family in ("mnist", "fashion-mnist") for name, each in IDX.items()}
    files["cifar-10-binary.tar.gz"] = cifar()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=saved(tmp_path / "served", files))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("GRADIATOR_HOME", str(tmp_path / "home"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for name, content in files.items():
            assert name in downloads.DOWNLOADS
            url, checksum = f"http://127.0.0.1:{server.server_port}/{name}", hashlib.sha256(content).hexdigest()
            monkeypatch.setitem(downloads.DOWNLOADS, name, downloads.Download(url, f"sha256:{checksum}"))
        full._load.cache_clear()
        yield tmp_path / "served"
        full._load.cache_clear()
        server.shutdown()


def test_the_full_sets_are_downloaded_with_their_own_test_split(mirror):
    fashion, colour = gr.load_dataset("fashion-mnist-full"), gr.load_dataset("cifar-10")
    np.testing.assert_array_equal(fashion.test["inputs"][:, 0], IMAGES[:6])
    assert (len(fashion), fashion.class_names[1]) == (24, "Trouser")
    assert (len(colour), colour.size("test"), colour.class_names[3]) == (32, 20, "cat")
    assert colour.train["inputs"][0, :, 5, 5].tolist() == [10, 20, 30]
    (mirror / "mnist" / downloads.IDX_FILES[1]).unlink()
    with pytest.raises(DataError, match=r"save it as .*mnist.train-labels-idx1-ubyte\.gz"):
        gr.load_dataset("mnist-full")


def test_a_run_file_names_a_full_set_and_reads_it_from_the_cache(mirror, tmp_path):
    run = gr.Experiment.load("mnist-mlp", data="cifar-10").start("numpy")
    run.save(tmp_path / "a.gradiator")
    with zipfile.ZipFile(tmp_path / "a.gradiator") as archive:
        assert not any(b"train/inputs" in archive.read(name) for name in archive.namelist())
    (mirror / "cifar-10-binary.tar.gz").unlink()
    full._load.cache_clear()
    assert gr.Run.load(tmp_path / "a.gradiator", "numpy").evaluate("test") == run.evaluate("test")
