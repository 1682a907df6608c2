"""Every stop of the walk can be shown for any model, and its sums, as written, come to the results it gives."""

import json
import math
import re
from pathlib import Path

import numpy as np
import pytest

import gradiator as gr
from gradiator import nn, optim
from gradiator_app.views.inside_batch import InsideBatchView
from gradiator_app.walk.guide import Guide, Place
from gradiator_app.walk.tensors import MOST_VALUES, Tensor
from gradiator_app.workbench import Workbench
from tests.engine.cases import cnn, normal
from tests.engine.training.runs import bits_so_far, make_run, small_run

PYTHON = {"−": "-", "×": "*", "²": "**2", "^": "**"}
FUNCTIONS = {
    "ln": math.log,
    "tanh": math.tanh,
    "sigmoid": lambda x: 1 / (1 + math.exp(-x)),
    "sign": np.sign,
    "abs": abs,
}


def evaluated(text):
    text = re.sub(r" from [\d,]+ smaller terms", "", text.translate(str.maketrans(PYTHON)))
    text = re.sub(r"\|(.+?)\|", r"abs(\1)", re.sub(r"ln ([\d.e+-]+)", r"ln(\1)", text))
    return eval(text.replace(", else", " else"), {**FUNCTIONS, "exp": math.exp, "relu": lambda x: max(x, 0)})


def walked(run, mode, **place):
    guide = Guide(run)
    count = len(guide.scene(Place(mode))["phases"])
    scenes = [guide.scene(Place(mode, at, **place)) for at in range(count)]
    json.dumps(scenes, allow_nan=False)
    return scenes


def checked_sums(scenes):
    """How many lines were plain arithmetic. The numbers in them have four digits."""
    checked = 0
    for scene in scenes:
        for line in scene["working"]:
            if line.numbers and not re.search(
                r"√|x\[|(gelu|softplus|square|mask|where|less|cast|hash|noise|at most)", line.numbers
            ):
                sizes = [abs(evaluated(each)) for each in re.findall(r"\d[\d.]*(?:e−?\d+)?", line.numbers)]
                room = 2e-3 * min(max(sizes), 1) * min(max(sizes), 1)
                assert evaluated(line.numbers) == pytest.approx(evaluated(line.result), rel=5e-3, abs=room), line
                checked += 1
    return checked


def images():
    pixels = np.maximum(normal(8, 1, 6, 6), 0)
    pixels[:, :, :4] = 0  # a blank patch, where max pooling has ties
    return make_run(lambda: cnn(nn), gr.Dataset(pixels, np.arange(8) % 3, validation=0), optimizer=optim.SGD)


def gpt():
    tokens = np.random.RandomState(0).randint(0, 7, (6, 5))
    return make_run(
        lambda: nn.GPT(7, 4, 1, 2, 8), gr.Dataset(tokens[:, :-1], tokens[:, 1:], validation=0), batch_size=3
    )


def tiny(sizes=(2, 2, 1), loss="mse", batch_size=1, activation=nn.Sigmoid):
    def model():
        return nn.Sequential(*[m for n in range(len(sizes) - 1) for m in (nn.Linear(*sizes[n : n + 2]), activation())])

    data = gr.Dataset(normal(4, 2), np.array([0, 1, 1, 0]), validation=0)
    return make_run(model, data, lr=0.5, optimizer=optim.SGD, batch_size=batch_size, loss=loss)


@pytest.mark.parametrize("make", [tiny, images, gpt, small_run])
def test_the_graphs_sums_are_right_and_looking_changes_nothing(make):
    run = make()
    before = bits_so_far(run)
    scenes = walked(run, "graph", sample=1)
    assert checked_sums(scenes) > len(scenes) / 2
    assert list(dict.fromkeys(scenes[0]["phases"])) == ["Forward", "Loss", "Backward", "Update"]
    assert any(scene["title"].startswith("Paths meet") for scene in scenes) == (make is gpt)
    for at, scene in enumerate(scenes):
        here = scene["map"]["nodes"][scene["map"]["here"]]
        assert scenes[here["stop"]]["map"]["here"] == scene["map"]["here"], at
    assert bits_so_far(run) == before


def test_any_cell_can_be_worked_out_even_a_tie_in_max_pooling():
    run = images()
    guide, at = (
        Guide(run),
        [scene["title"] for scene in walked(run, "graph")].index("Back through 2 Max pool: max pool"),
    )
    cells = [guide.scene(Place(at=at, cell=(0, channel, 0, x))) for channel in (0, 1) for x in (0, 1)]
    assert checked_sums(cells) == 4
    assert [scene["working"][0].numbers[-3:] for scene in cells] == ["× 1", "× 0"] * 2


@pytest.mark.parametrize(
    "options",
    [
        {"sizes": (2, 1)},
        {"loss": None},
        {"loss": "l1", "activation": nn.Tanh, "batch_size": 4},
        {"sizes": (2, 4, 4, 2), "loss": None, "activation": nn.ReLU, "batch_size": 4},
        {"sizes": (2, 3, 2), "batch_size": 2},
    ],
)
def test_the_blackboards_sums_are_right(options):
    scenes = walked(tiny(**options), "blackboard", sample=1)
    assert checked_sums(scenes) >= len(scenes) - 1


def test_the_blackboard_arrives_at_the_steps_own_numbers():
    run = tiny()
    scenes, gradient = walked(run, "blackboard"), run.explain().node("0.weight").grad
    run.step()
    known = scenes[-1]["known"]
    assert evaluated(known["L"]) == pytest.approx(run.history["loss"][0], rel=1e-3)
    assert evaluated(known["∂L/∂w₃"]) == pytest.approx(gradient[1, 0], rel=1e-3)
    assert evaluated(known["w₃′"]) == pytest.approx(run.model.state_dict()["0.weight"][1, 0], rel=1e-3)
    assert "L" not in scenes[3]["known"]
    assert "Graph" in Guide(small_run()).scene(Place("blackboard"))["message"]


def test_frozen_layers_get_no_gradient_and_no_update():
    run = tiny().edit(freeze=["0"])
    for mode in ("graph", "blackboard"):
        updated = [scene["title"] for scene in walked(run, mode) if scene["title"].startswith("Update")]
        assert len(updated) == (2 if mode == "graph" else 3)


def test_a_large_array_shows_a_labelled_part():
    scene = Tensor("x", "", np.zeros((4, 40, 100, 100)), sample=2).scene()
    assert scene["part"] == "showing [2, :5, :, :]" and math.prod(scene["shown"]) <= MOST_VALUES


def test_why_names_what_is_wrong_with_a_typed_weight():
    guide = Guide(small_run(clip=0.01))
    scene = guide.scene(Place("why", weight=" 0.weight [1, 2]"))
    assert scene["weight"] == "0.weight[1,2]" and scene["agrees"] and scene["working"][0].name == "g"
    assert "(6, 4)" in guide.scene(Place("why", weight="0.weight[9,9]"))["problem"]
    assert "4.bias" in guide.scene(Place("why", weight="<b>"))["problem"]


@pytest.mark.parametrize(("multiple", "verdict"), [(0.3, "Downhill"), (1.5, "Overshoot"), (3, "Uphill")])
def test_the_preview_finds_the_bottom_of_a_parabola(multiple, verdict):
    # For (w x − t)² with x = 1, a rate of 0.5 lands on the minimum.
    data = gr.Dataset(np.ones((2, 1)), np.full((2, 1), 3.5), validation=0)
    run = make_run(lambda: nn.Linear(1, 1, bias=False), data, lr=0.5 * multiple, optimizer=optim.SGD)
    scene = Guide(run).scene(Place("preview"))
    assert scene["title"] == verdict
    assert scene["multiples"][scene["best"]] * scene["rate"] == pytest.approx(0.5, abs=0.04)


def test_finishing_a_walk_in_the_past_trains_one_batch_and_hidden_results_wait():
    run, stepped = tiny(), tiny()
    run.step(5), run.seek(2), stepped.step(3)
    trainer = gr.Trainer(run)
    view = InsideBatchView(Workbench(trainer), mode="blackboard", hide_results=True)

    def shown():
        trainer.wait(10)
        view.draw(trainer.ask(view.query()).result(10))
        return json.loads(view.stage.scene)

    last = len(shown()["phases"]) - 1
    assert not view.walking and view.on_key("ArrowRight") and view.walking and not view.on_key(" ")
    hidden = view.stage.scene if shown()["known"]["z₁"] == "?" else None
    view.move(1)
    assert hidden and shown()["at"] == 1 and shown()["known"]["z₁"] not in hidden
    view.act("go", last)
    for _ in range(4):  # one reveals, one trains, and the rest come too soon
        view.move(1)
    assert (shown()["batch"], shown()["at"], view.walking) == (4, 0, False)
    assert bits_so_far(run) == bits_so_far(stepped)


def test_an_edit_at_the_same_batch_reaches_the_preview():
    trainer = gr.Trainer(tiny())
    view = InsideBatchView(Workbench(trainer), mode="preview")
    for rate in (0.25, 0.125):
        trainer.edit(lr=rate).result(10)
        assert trainer.ask(view.query()).result(10)["rate"] == rate


def test_the_example_in_the_docs_runs():
    page = (Path(__file__).parents[3] / "docs" / "inside-a-batch.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert names["after"] < names["now"]


def test_runs_that_overflow_move_nothing_or_have_no_labels_can_still_be_walked():
    def rebuilt(model, batch):
        return {"loss": (model(batch["inputs"]) - batch["inputs"]).square().sum()}

    unlabelled = make_run(lambda: nn.Linear(2, 2), gr.Dataset(normal(8, 2), validation=0), objective=rebuilt)
    huge = gr.Dataset(1e30 * normal(8, 2), normal(8, 1), validation=0)
    for run in (unlabelled, make_run(lambda: nn.Linear(2, 1), huge), tiny().edit(freeze=["0", "2"])):
        for mode in ("graph", "blackboard"):
            assert walked(run, mode)[-1]["title"]
        for mode in ("why", "preview"):
            json.dumps(Guide(run).scene(Place(mode)), allow_nan=False)
