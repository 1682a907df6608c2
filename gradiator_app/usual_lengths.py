"""The batch size and length of training that suit each built-in dataset: those of one of its presets."""

from gradiator import Experiment
from gradiator.data.builtin import GENERATED
from gradiator.training.fitting import ROW_PRESET

PRESET_FOR = {"mnist": "mnist-cnn", "fashion-mnist": "fashion-cnn", "penguins": "penguins"}
PRESET_FOR |= dict.fromkeys(GENERATED, ROW_PRESET)


def length_for(source: str) -> dict[str, int | None]:
    if source not in PRESET_FOR:
        return {}
    preset = Experiment.load(PRESET_FOR[source])
    return {name: getattr(preset, name) for name in ("batch_size", "epochs", "batches")}
