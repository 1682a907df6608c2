"""The pictures that show what an objective other than predicting labels has achieved."""

import numpy as np

from gradiator import Run, Val
from gradiator.data.dataset import Split
from gradiator.graph import BYTE, FLOAT, Array
from gradiator.training.step import Step
from gradiator.training.tasks import Distillation, NoiseSchedule, Student
from gradiator.training.views.latents import Embedding, reconstructions_of, samples_from_prior
from gradiator_app import series
from gradiator_app.pictures.regions import class_colour
from gradiator_app.predictions.parts import is_images
from gradiator_app.predictions.samples import picture
from gradiator_app.tasks.panels import Picture, axis, panel, plain
from gradiator_app.wording import class_names, moment

MOST_LATENTS, MOST_FEATURES, MOST_CLASSES = 32, 8, 12


def embedding(found: Embedding, run: Run) -> Picture:
    points, size, classes = np.nan_to_num(found.points), found.latents.shape[1], run.data.classes
    has_classes = found.labels is not None and found.labels.ndim == 1 and classes > 0
    names = class_names(run.data, classes) if has_classes else ["sample"]
    titles = ("latent 0", "latent 1") if size <= 2 else ("direction of most spread", "of second most spread")
    return panel(
        "scatter",
        "Embedding" if size <= 2 else f"The {size} latents, flattened",
        "Where the model places each sample. Those that it takes to be alike lie close together.",
        f"{len(points)} {found.split} samples, {moment(found.batch).lower()}",
        points=plain(points),
        labels=found.labels.astype(int).tolist() if has_classes and found.labels is not None else [0] * len(points),
        classes=[[name, class_colour(number)] for number, name in enumerate(names)],
        x=axis(titles[0], *series.limits(points[:, 0], log=False)),
        y=axis(titles[1], *series.limits(points[:, 1], log=False)),
    )


def reconstructions(run: Run, count: int, columns: int) -> Picture:
    found = reconstructions_of(run, count)
    pairs = zip(found.rows, _cells(found.inputs, run), _cells(found.rebuilt, run), strict=True)
    errors = np.square(found.rebuilt - found.inputs).reshape(len(found.rows), -1).mean(1)
    tiles = [
        {"cells": cells, "hint": f"Sample {row}: mean squared error {error:.3g}"}
        for (row, *cells), error in zip(pairs, errors, strict=True)
    ]
    hint = "Each sample, above what the decoder makes of its latent."
    return panel("tiles", "Reconstructions", hint, "input above, rebuilt below", tiles=tiles, columns=columns)


def prior_samples(run: Run) -> Picture:
    tiles = [{"cells": [each], "hint": "Drawn from noise"} for each in _cells(samples_from_prior(run, 24), run)]
    hint = "Pure noise, cleaned step by step by the denoiser and then decoded. The noise is the same at every batch."
    return panel("tiles", "Samples from the prior", hint, moment(run.batch).lower(), 1.4, tiles=tiles, columns=8)


def _cells(samples: Array, run: Run) -> list[dict[str, str]]:
    if not is_images(run.data):
        return [{"text": "\n".join(f"{each:.2f}" for each in row.flat[:MOST_FEATURES])} for row in samples]
    samples = np.nan_to_num(samples)
    if run.data.train["inputs"].dtype == BYTE:  # on the pixels' own scale, so that a faint copy looks faint
        samples = np.round(255 * samples.clip(0, 1)).astype(BYTE)
    return [{"picture": picture(each)} for each in samples]


def noise_schedule(schedule: NoiseSchedule) -> Picture:
    times = np.linspace(0, 1, 33, dtype=FLOAT)
    levels = schedule(Val(times, device="numpy")).numpy()
    return panel(
        "curve",
        "Noise schedule",
        "The log of the ratio of signal to noise. Samples are drawn from right to left, from noisiest to cleanest.",
        schedule.curve,
        points=plain(np.stack([times, levels], 1)),
        x=axis("time", 0, 1),
        y=axis("log-SNR", *series.limits(levels, log=False)),
    )


def latent_statistics(found: Embedding, schedule: NoiseSchedule) -> Picture:
    statistics = {name: each[:MOST_LATENTS] for name, each in found.statistics.items()}
    bitrate = np.log2(1 + found.latents.var() * np.exp(schedule.cleanest))
    return panel(
        "ranges",
        "Latents",
        "Each latent's mean ± deviation, and its range. The bitrate proxy is log₂(1 + variance × signal-to-noise).",
        f"bitrate proxy {bitrate:.2f} bits each",
        **{name: plain(each) for name, each in statistics.items()},
        x=axis("latent", -0.5, len(statistics["mean"]) - 0.5),
        y=axis("value", *series.limits(np.concatenate([statistics["lowest"], statistics["highest"]]), log=False)),
    )


def softened_probabilities(run: Run, count: int = 8) -> Picture:
    """The teacher's and the student's softened probabilities for a few samples."""
    split: Split = "validation" if run.data.size("validation") else "train"
    rows = series.evenly(0, run.data.size(split), count)
    arrays, columns = run.look(_softened, rows, split), run.data.columns(split)
    names = class_names(run.data, arrays["teacher"].shape[1])[:MOST_CLASSES]
    cells = _cells(run.data.prepare(columns["inputs"][rows]), run)
    cards = [
        {"cell": cell, "row": int(row), **{who: plain(each[at, :MOST_CLASSES]) for who, each in arrays.items()}}
        for at, (row, cell) in enumerate(zip(rows, cells, strict=True))
    ]
    return panel(
        "softened",
        "Softened probabilities",
        "The student learns to match the teacher's whole answer, with its second and third guesses.",
        f"at temperature {getattr(run.recipe.objective, 'temperature', 1):g}, {moment(run.batch).lower()}",
        cards=cards,
        names=names,
    )


def _softened(step: Step) -> dict[str, Val]:
    model, objective = step.recipe.model, step.recipe.objective
    assert isinstance(model, Student)
    assert isinstance(objective, Distillation)
    teacher = model.teacher(step.batch["inputs"])
    return {
        who: objective.softened(each, teacher).exp() for who, each in (("teacher", teacher), ("student", step.outputs))
    }
