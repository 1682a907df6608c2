import pytest

import gradiator as gr
from gradiator.data import corpus
from gradiator.training import capacity
from gradiator.training.presets import PRESETS
from gradiator_app.lessons import SHIPPED
from gradiator_app.lessons.lesson import Lesson
from gradiator_app.lessons.playing import rehearse
from gradiator_app.sharing.limits import EACH_RUN


@pytest.fixture(autouse=True)
def shared_server():
    capacity.allow(EACH_RUN)
    yield
    capacity.allow(None)


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_starts_on_a_shared_server(name, device):
    experiment = gr.Experiment.load(name)
    if experiment.data.source == "shakespeare":  # a download; this text has more different characters
        experiment.take_data(corpus.built_in("python-manual"))
    first = experiment.prerequisite()
    assert experiment.start(device, base=first and first.start(device)).memory < EACH_RUN.memory


@pytest.mark.parametrize("name", SHIPPED)
def test_every_lesson_starts_on_a_shared_server(name):
    lesson = rehearse(Lesson.load(name))
    assert lesson.experiment_of(0).start("numpy").memory < EACH_RUN.memory
