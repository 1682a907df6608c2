import csv
from importlib.resources import files

import numpy as np
import pytest

import gradiator as gr
from gradiator.data.builtin import CREDITS, GENERATED

BUNDLED = files("gradiator.data") / "bundled"


@pytest.mark.parametrize(("name", "per_class"), [("mnist", 500), ("fashion-mnist", 600)])
def test_images_are_bytes_split_evenly_by_class(name, per_class):
    data = gr.load_dataset(name)
    images = data.train["inputs"]
    assert (images.dtype, images.shape[1:], images.min(), images.max()) == (np.uint8, (1, 28, 28), 0, 255)
    assert np.bincount(data.train["labels"]).tolist() == [per_class * 4 // 5] * 10
    assert np.bincount(data.validation["labels"]).tolist() == [per_class // 5] * 10
    assert len(set(data.train["labels"][:64])) == len(data.class_names) == 10
    assert not {each.tobytes() for each in images} & {each.tobytes() for each in data.validation["inputs"]}


def test_the_bundled_files_are_small_and_credited():
    assert sum(len(file.read_bytes()) for file in BUNDLED.iterdir()) < 5_000_000
    assert CREDITS.keys() == gr.DATASETS.keys() - GENERATED.keys()


@pytest.mark.parametrize("validation", [0.2, 0.5])
def test_penguins_are_standardized_from_the_training_rows_alone(validation):
    data = gr.load_dataset("penguins", validation)
    train, held = data.train["inputs"], data.validation["inputs"]
    assert (len(train) + len(held), train.shape[1]) == (344, len(data.feature_names))
    np.testing.assert_allclose(train.mean(0), 0, atol=1e-5)
    np.testing.assert_allclose([column[column != 0].std() for column in train.T], 1, atol=1e-4)
    assert np.abs(held.mean(0)).max() > 0.01


def test_penguins_keep_their_order_their_species_and_their_rows_with_gaps():
    data = gr.load_dataset("penguins", validation=0)
    rows = list(csv.DictReader((BUNDLED / "penguins.csv").read_text().splitlines()))
    assert [data.class_names[label] for label in data.train["labels"]] == [row["species"] for row in rows]
    assert (data.train["inputs"] == 0).any(axis=1).sum() == 11
    heaviest = data.train["inputs"][:, data.feature_names.index("body mass")].argmax()
    assert rows[heaviest]["body_mass_g"] == "6300"


@pytest.mark.parametrize("name", GENERATED)
def test_generated_sets_follow_samples_noise_and_seed(name):
    def table(seed=0, noise=0.0):
        data = gr.load_dataset(name, 0, seed, samples=300, noise=noise)
        assert (len(data), data.classes) == (300, len(data.class_names))
        assert data.input_shape == (len(data.feature_names),)
        return np.column_stack([data.train["inputs"], data.train["labels"]])

    shifts = table(noise=0.2) - table()
    assert shifts[shifts != 0].std() == pytest.approx(0.2, rel=0.15)
    assert not np.allclose(table(seed=1), table())


@pytest.mark.parametrize("name", GENERATED)
def test_generated_sets_can_be_learnt(name):
    experiment = gr.Experiment.load("spiral")
    experiment.data.source = name
    run = experiment.start("numpy")
    run.step(experiment.total_batches())
    scores = run.evaluate()
    assert scores["loss"] < 0.03 if name == "curve" else scores["accuracy"] > 0.93


def test_equal_calls_share_one_dataset():
    assert gr.load_dataset("mnist") is gr.load_dataset("mnist", validation=0.2, samples=50)
    assert gr.load_dataset("xor") is gr.Experiment.from_dict({"data": {"source": "xor"}}).dataset()


def test_bad_requests_say_what_is_allowed():
    with pytest.raises(ValueError, match=r"'cifar'.*mnist, fashion-mnist, penguins"):
        gr.load_dataset("cifar")
    with pytest.raises(ValueError, match="samples must be 4 or more"):
        gr.load_dataset("xor", samples=0)
