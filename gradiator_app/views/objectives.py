"""The tabs of the objectives that have pictures of their own."""

from collections.abc import Callable

import panel as pn

from gradiator import Run
from gradiator.training.tasks import Autoencoder, Distillation, LatentModel, NoiseSchedule, Triplet
from gradiator.training.views.latents import embedding_of
from gradiator_app.tasks import objective_pictures as pictures
from gradiator_app.tasks.panels import Panels, Picture
from gradiator_app.theme import SHRINK
from gradiator_app.views.base import LiveView
from gradiator_app.workbench import Workbench

type Columns = list[tuple[float, list[Picture]]]


class ObjectiveView(LiveView):
    def __init__(self, workbench: Workbench) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.panels = Panels()
        self.layout = pn.Column(self.panels, sizing_mode="stretch_both", styles=SHRINK | {"padding": "4px 10px 8px"})

    def __panel__(self) -> pn.Column:
        return self.layout

    def query(self) -> Callable[[Run], Columns]:
        return self._if_suited

    def draw(self, answer: Columns) -> None:
        self.panels.draw(*answer)

    def columns(self, run: Run) -> Columns:
        raise NotImplementedError

    def _if_suited(self, run: Run) -> Columns:
        return self.columns(run) if self.is_made_for(run) else []  # another run may just have taken over


class LatentsView(ObjectiveView):
    title = "Latents"

    @classmethod
    def is_made_for(cls, run: Run) -> bool:
        return isinstance(run.recipe.model, Autoencoder) or isinstance(run.recipe.objective, Triplet)

    def columns(self, run: Run) -> Columns:
        found = embedding_of(run, 400)
        if isinstance(run.recipe.model, LatentModel):
            schedule = getattr(run.recipe.objective, "schedule", NoiseSchedule())
            return [
                (1.2, [pictures.prior_samples(run), pictures.reconstructions(run, 10, columns=10)]),
                (1, [pictures.latent_statistics(found, schedule), pictures.noise_schedule(schedule)]),
            ]
        rebuilt = [(1.1, [pictures.reconstructions(run, 16, columns=8)])] if isinstance(run.model, Autoencoder) else []
        return [*rebuilt, (1, [pictures.embedding(found, run)])]


class TeacherView(ObjectiveView):
    title = "Teacher"

    @classmethod
    def is_made_for(cls, run: Run) -> bool:
        return isinstance(run.recipe.objective, Distillation) and run.data.train["labels"].ndim == 1

    def columns(self, run: Run) -> Columns:
        return [(1, [pictures.softened_probabilities(run)])]
