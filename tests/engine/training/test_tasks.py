"""Each task learns what it claims, follows its formula, and works under every control."""

import functools
import json

import numpy as np
import pytest

import gradiator as gr
from gradiator import Val, nn, tasks
from gradiator.training.tasks.noisy_latents import noised
from gradiator.training.views.flow import flow_of
from gradiator.training.views.latents import embedding_of, reconstructions_of, samples_from_prior
from tests.engine.cases import normal

LAYERS = [{"kind": "dense", "units": 6}, {"kind": "dense", "units": "auto", "activation": "none"}]
POINTS = {"data": {"source": "penguins"}, "layers": LAYERS}
GPT = {"kind": "language model", "layers": 1, "heads": 2, "width": 8, "dropout": 0.1}
SMALL = {
    "text": {"task": GPT, "data": {"source": "counting", "context": 8, "validation": 0.01}},
    "pairs": {"task": GPT, "data": {"source": "addition", "validation": 0.01}},
    "lora": {"task": {"kind": "fine-tune", "base": "penguins"}, "data": {"source": "penguins"}},
    "frozen": {
        "task": {"kind": "fine-tune", "base": "spiral", "method": "weights", "freeze": "0, 2.bias"},
        "data": {"source": "moons"},
    },
    "distillation": {"task": {"kind": "distillation", "teacher": "penguins", "top_k": 2}, **POINTS},
    "triplet": {"task": {"kind": "triplet"}, **POINTS},
    "autoencoder": {"task": {"kind": "autoencoder", "hidden": 16, "noise": 0.1}, **POINTS},
    "stage 1": {"task": {"kind": "noisy latents", "hidden": 16, "stage": 1, "curve": "linear"}, **POINTS},
    "stage 2": {"task": {"kind": "noisy latents", "hidden": 16, "first_batches": 5}, **POINTS},
    "float16": {"precision": "float16", "loss_scale": 1024, **POINTS},
}  # fmt: skip


def small(name):
    return gr.Experiment.from_dict({**SMALL[name], "batch_size": 8, "validate_every": 0})


@functools.cache
def trained(preset, batches):
    experiment = gr.Experiment.load(preset)
    experiment.param.update(batches=batches, validate_every=0)
    run = experiment.start("numpy", base=trained("char-gpt", 300) if preset == "lora" else None)
    before = run.evaluate()
    run.step(batches)
    run.tags["before"] = before
    return run


@pytest.mark.parametrize("name", SMALL)
def test_rewind_fork_explain_save_and_restart(name, tmp_path):
    run, path = small(name).start("numpy"), tmp_path / "a.gradiator"
    run.step(8)
    losses = run.history["loss"].tolist()
    run.seek(3)
    assert run.explain()[-1].value == pytest.approx(losses[3], rel=1e-3)
    assert flow_of(run, 0).layers
    run.fork().save(path)
    loaded = gr.Run.load(path, "numpy")
    assert loaded.experiment.prerequisite() is None and loaded.parameter_counts == run.parameter_counts
    for other in (loaded, loaded.experiment.start("numpy")):
        other.step(8 - other.batch)
        assert other.history["loss"].tolist() == losses


@pytest.mark.wgpu
@pytest.mark.parametrize("name", [name for name in SMALL if name not in ("text", "pairs")])  # see test_transformer.py
def test_both_backends_agree(name):
    reference = small(name).start("numpy")
    run = reference.experiment.start("wgpu")
    for each in (reference, run):
        each.step(3)
    for term in run.validation.keys() - {"batch"}:
        np.testing.assert_allclose(run.history[term], reference.history[term], rtol=2e-3, atol=1e-5, err_msg=term)


def test_char_gpt_beats_any_guess_from_the_last_letter_alone():
    run = trained("char-gpt", 300)
    counts = np.full((run.data.classes,) * 2, 0.01)
    np.add.at(counts, tuple(run.data.train.values()), 1)
    inputs, labels = run.data.validation.values()
    by_last_letter = -np.log(counts / counts.sum(1, keepdims=True))[inputs[labels >= 0], labels[labels >= 0]].mean()
    assert run.evaluate()["loss"] < by_last_letter - 0.2


def test_addition_answers_sums_that_it_has_not_seen():
    run = trained("addition", 1200)
    sums = [run.data.tokenizer.decode(row).partition("=")[0] for row in run.data.validation["inputs"][::10]]
    right = [run.generate(each, 9, temperature=0) == str(sum(map(int, each.split("+")))) for each in sums]
    assert run.evaluate()["exact"] > 0.6 and np.mean(right) > 0.6
    assert run.generate("12+30=", temperature=0) == run.generate("12+30", temperature=0)


def test_lora_learns_the_new_text_and_leaves_the_base_alone():
    run, base = trained("lora", 150), trained("char-gpt", 300)
    assert run.tags["before"]["loss"] > 2.5 and run.evaluate()["loss"] < 1
    assert run.parameter_counts == (6144, sum(base.parameter_counts))
    for name, weight in base.model.state_dict().items():
        assert run.model.base.state_dict()[name].tobytes() == weight.tobytes()
    rows = run.data.validation["inputs"][:4]
    np.testing.assert_allclose(run.model.merged()(rows).numpy(), run.predict(rows), atol=1e-4)


def test_frozen_layers_stay_and_the_others_learn():
    run = small("frozen").start("numpy")
    before = run.model.state_dict()
    run.step(5)
    stayed = [name for name, weight in run.model.state_dict().items() if (weight == before[name]).all()]
    assert (stayed, run.parameter_counts) == (["0.weight", "0.bias", "2.bias"], (290, 64))


def test_a_student_learns_from_its_teacher_alone():
    experiment = gr.Experiment.load("distill")
    experiment.task.param.update(weight=1, teacher="mnist-mlp")
    run = experiment.start("numpy")
    teacher = run.model.teacher.state_dict()
    run.step(200)
    assert min(run.evaluate()["agreement"], run.evaluate()["accuracy"]) > 0.88
    assert all((weight == teacher[name]).all() for name, weight in run.model.teacher.state_dict().items())


@pytest.mark.parametrize("top_k", [None, 3])
def test_the_distillation_formula(top_k):
    model, x, labels = tasks.Student(nn.Linear(4, 5), nn.Linear(4, 5)), normal(3, 4), np.array([4, -100, 0])
    terms = tasks.Distillation(2, 0.7, top_k)(model, {"inputs": Val(x), "labels": Val(labels)})
    student, teacher = (each(x).numpy()[[0, 2]] for each in (model.student, model.teacher))
    kept = np.argsort(-teacher)[:, :top_k]
    p, q = (np.exp(np.take_along_axis(each, kept, 1) / 2) for each in (teacher, student))
    p, q = p / p.sum(1, keepdims=True), q / q.sum(1, keepdims=True)
    hard = (np.log(np.exp(student).sum(1)) - student[[0, 1], [4, 0]]).mean()
    assert terms["loss"].item() == pytest.approx(0.7 * 4 * (p * np.log(p / q)).sum(1).mean() + 0.3 * hard, rel=1e-4)


def test_triplets_gather_each_digit_on_the_plane():
    embedding = embedding_of(trained("triplet", 400))
    distances = np.linalg.norm(embedding.points[:, None] - embedding.points, axis=-1) + 1e9 * np.eye(500)
    assert (embedding.labels[distances.argmin(1)] == embedding.labels).mean() > 0.6


def test_the_triplet_formula_and_batches_without_a_triplet():
    points = Val([[0.0, 0], [2, 0], [0, 1]])  # squared distances, as means: 2 within the class; 0.5 and 2.5 outside
    losses = [
        tasks.Triplet()(nn.Identity(), {"inputs": points, "labels": Val(labels)})["loss"].item()
        for labels in ([0, 0, 1], [0, 0, 0], [0, 1, 2])
    ]
    assert losses == pytest.approx([(0.2 + 2 - 0.5) / 2, 0, 0])


def test_an_autoencoder_beats_the_mean_picture():
    run = trained("autoencoder", 400)
    pictures = reconstructions_of(run, 100)
    assert np.square(pictures.rebuilt - pictures.inputs).mean() < 0.5 * pictures.inputs.var(0).mean()
    assert embedding_of(run).points.shape == (500, 2)


def test_the_prior_draws_varied_digits_nearer_to_real_ones_than_before_stage_2():
    run = trained("noisy-latents", 1500).fork()
    real, latents = run.data.prepare(run.data.train["inputs"]).reshape(-1, 784), embedding_of(run).statistics

    def drawn():
        samples = samples_from_prior(run, 100).reshape(100, 784)
        distances = (samples**2).sum(1)[:, None] - 2 * samples @ real.T + (real**2).sum(1)
        return distances.min(1).mean(), len(set(run.data.train["labels"][distances.argmin(1)]))

    distance, kinds = drawn()
    run.seek(0)
    assert kinds >= 9 and distance < 0.8 * drawn()[0]
    assert (embedding_of(run).statistics["deviation"] == latents["deviation"]).all()


def test_the_noise_formulas():
    times = Val([0, 1 / 3, 1])
    np.testing.assert_allclose(tasks.NoiseSchedule("linear")(times).numpy(), [5, 2, -4], atol=1e-5)
    np.testing.assert_allclose(tasks.NoiseSchedule("cosine")(times).numpy(), [5, 2.75, -4], atol=1e-5)
    gr.manual_seed(0)
    noisy = noised(gr.ones(20_000), Val(np.log(3))).numpy()
    assert (noisy.mean(), noisy.var()) == pytest.approx((0.75**0.5, 0.25), abs=0.01)


def test_every_term_of_stage_1_reaches_the_encoder():
    model, batch = small("stage 1").build_model(), {"inputs": Val(normal(8, 5))}
    terms = tasks.NoisyLatents(prior_weight=2, bitrate_weight=3)(model, batch)
    latents = model.encoder(batch["inputs"]).numpy()
    assert terms["bitrate"].item() == pytest.approx(np.log2(1 + latents.var() * np.exp(5)))
    assert terms["loss"].item() == pytest.approx(
        (terms["reconstruction"] + 2 * terms["prior"] + 3 * terms["bitrate"]).item()
    )
    for name, term in terms.items():
        model.zero_grad()
        term.backward()
        assert model.encoder[0].weight.grad.numpy().any(), name


def test_a_base_is_kept_until_a_setting_that_shaped_it_changes():
    experiment = small("distillation")
    teacher = experiment.prerequisite().start("numpy")
    kept = experiment.start("numpy", base=teacher).experiment.clone()
    kept.optimizer.lr = 0.5
    assert kept.prerequisite() is None and experiment.prerequisite() is not None
    assert (kept.build_model().teacher[0].weight.numpy() == teacher.model[0].weight.numpy()).all()
    kept.data.source = "xor"
    assert kept.prerequisite().data.source == "xor"


def test_own_text_is_in_the_runs_file_but_never_in_its_settings(tmp_path):
    (text := tmp_path / "diary.txt").write_text("a secret line\n" * 30)
    run = gr.Experiment.load("char-gpt", data=text).start("numpy")
    run.save(tmp_path / "a.gradiator")
    text.unlink()
    settings = json.dumps(run.experiment.to_dict())
    assert "secret" not in settings and tmp_path.name not in settings
    assert "Give the file with --data" in gr.Experiment.from_dict(json.loads(settings)).problem()
    again = gr.Run.load(tmp_path / "a.gradiator").experiment.clone()
    again.data.context = 5
    assert again.dataset().tokenizer.decode(again.start("numpy").data.train["inputs"][0]) == "a sec"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"task": GPT}, "learns from text, which MNIST digits is not"),
        ({**SMALL["text"], "task": {**GPT, "heads": 3}}, "must be a multiple of the heads"),
        ({**SMALL["text"], "task": {**GPT, "width": 1024}}, "parameters, and the limit"),
        ({"task": GPT, "data": {"source": "counting", "context": 2000}}, "One batch holds"),
        ({"task": {"kind": "fine-tune", "base": "spiral"}}, "The base learnt from Spiral"),
        ({"task": {"kind": "distillation"}, **POINTS}, "Teacher (mnist-cnn) cannot be trained first. Layer 1"),
        ({"task": {"kind": "triplet"}, "data": {"source": "curve"}}, "needs classes"),
        ({"task": {"kind": "triplet", "size": 3}, **POINTS, "layers": LAYERS[:1]}, "shape 3: the latent size"),
    ],
)
def test_a_task_that_does_not_fit_says_why(settings, words):
    assert words in gr.Experiment.from_dict(settings).problem()
