"""The task of predicting the next token, and the settings of its GPT."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import param

from gradiator import nn
from gradiator.data.dataset import EXACT, Dataset
from gradiator.data.text import TextDataset
from gradiator.training import capacity
from gradiator.training.batches import ROWS_AT_ONCE
from gradiator.training.stack import MOST_PARAMETERS, MOST_VALUES
from gradiator.training.task_specs.base import Base, TaskSpec
from gradiator.training.tasks import exact_match

if TYPE_CHECKING:
    from gradiator.training.experiment import Experiment


class LanguageSpec(TaskSpec):
    kind, title, summary = "language model", "Language model", "A GPT learns to predict each next token of a text."
    uses = ()

    layers = param.Integer(
        default=2, bounds=(1, 24), label="Blocks", doc="How many blocks of attention and dense layers are stacked."
    )
    heads = param.Integer(
        default=4, bounds=(1, 32), label="Heads", doc="How many places each token can attend to at once, in each block."
    )
    width = param.Integer(
        default=64, bounds=(2, 1024), step=16, label="Width", doc="How many numbers stand for each token."
    )
    dropout = param.Number(
        default=0.0, bounds=(0, 0.95), step=0.05, label="Dropout", doc="The chance that a value is zeroed in training."
    )
    positions: param.Selector[str] = param.Selector(
        default="learned",
        objects=["learned", "rotary"],
        label="Positions",
        doc="How the model tells where a token stands: by a learnt vector, or by turning queries and keys.",
    )
    norm: param.Selector[str] = param.Selector(
        default="layer",
        objects=["layer", "rms"],
        label="Norm",
        doc="Whether each token's numbers are centred and scaled (layer), or only scaled (rms).",
    )
    bias = param.Boolean(default=False, label="Biases", doc="Give the dense layers and layer norms biases.")
    tied = param.Boolean(
        default=True, label="Tied embeddings", doc="Score the next token with the same table that embeds tokens."
    )

    def problem(self, experiment: Experiment) -> str:
        data = experiment.dataset()
        if not isinstance(data, TextDataset):
            return f"A language model learns from text, which {data.name} is not."
        if self.width % (self.heads * (2 if self.positions == "rotary" else 1)):
            each = "twice the heads, for rotary positions" if self.positions == "rotary" else "the heads"
            return f"The width, {self.width}, must be a multiple of {each}."
        tables = data.classes * (1 if self.tied else 2) + data.options.context * (self.positions == "learned")
        if (parameters := (12 * self.layers * self.width + tables) * self.width) > MOST_PARAMETERS:
            return f"The model has over {parameters:,} parameters, and the limit is {MOST_PARAMETERS:,}. Narrow it."
        # Training keeps every block's values for the backward pass. Validation needs one block's, for more rows.
        length = data.input_shape[0]
        block, scores = length * (16 * self.width + 3 * self.heads * length), 3 * length * data.classes
        values = max(experiment.batch_size * (self.layers * block + scores), ROWS_AT_ONCE * (block + scores))
        if values > MOST_VALUES:
            return f"One batch holds {values:,} numbers, and the limit is {MOST_VALUES:,}. Use less context or batch."
        return capacity.model_problem(parameters, experiment.batch_size * self.layers * block // 2)

    def model(self, experiment: Experiment, base: Base | None) -> nn.Module:
        data = experiment.dataset()
        assert isinstance(data, TextDataset)
        return nn.GPT(data.classes, data.options.context, **{name: getattr(self, name) for name in self.fields()})

    def scoring(self, experiment: Experiment) -> dict[str, Any]:
        return scoring_for(experiment.dataset())


def scoring_for(data: Dataset) -> dict[str, Any]:
    has_answers = isinstance(data, TextDataset) and data.corpus.has_pairs
    return {"metrics": {EXACT: exact_match}} if has_answers else {}
