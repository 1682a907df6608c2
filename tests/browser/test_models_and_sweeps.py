import csv
import io
import json

import numpy as np
import safetensors.numpy
from playwright.sync_api import expect

from gradiator import Experiment


def downloaded(tab, button):
    with tab.page.expect_download() as waiting:
        button.click()
    return waiting.value.path().read_bytes()


def upload(tab, name, content):
    tab.button("Open").click()
    files = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    tab.page.get_by_role("dialog").locator("input[type=file]").set_input_files(files)


def test_a_model_comes_in_is_swept_and_goes_out(open_dashboard):
    experiment = Experiment.load("penguins")
    experiment.loss, experiment.optimizer.kind = "mse", "SGD"
    tab = open_dashboard(experiment)
    page = tab.page

    upload(tab, "images.json", json.dumps([{"type": "maxpool", "pool_size": 2, "stride": 2}]).encode())
    expect(page.get_by_text("images.json does not fit the data")).to_be_visible()
    layers = [{"type": "dense", "neurons": 7, "activation": "none"}, {"type": "dense", "neurons": 3}]
    upload(tab, "<b>mine.json", json.dumps(layers).encode())
    tab.wait_until(lambda: tab.workbench.status.run.name == "<b>mine")

    tab.button("Save").click()
    weights = safetensors.numpy.load(downloaded(tab, page.get_by_role("button", name="Weights for PyTorch")))
    assert weights["0.weight"].shape == (7, 5)
    upload(tab, "halved.safetensors", safetensors.numpy.save({name: each / 2 for name, each in weights.items()}))
    expect(page.get_by_text("the run has the weights of halved.safetensors")).to_be_visible()
    assert np.array_equal(tab.workbench.status.run.snapshot().weights["0.weight"], weights["0.weight"] / 2)

    tab.button("Sweep").click()
    page.get_by_label("First values").fill("0.01, 10")
    page.get_by_label("Seeds", exact=True).fill("2")
    page.get_by_role("spinbutton", name="Batches", exact=True).fill("40")
    tab.button("Start sweep").click()
    rows = page.get_by_role("table", name="Sweep results").locator("tbody tr")
    expect(rows).to_contain_text(["finished 2 of 2", "diverged 2 of 2"])
    page.get_by_role("button", name="Learning rate", exact=True).click()
    page.get_by_role("button", name="Learning rate ↑").click()
    expect(rows).to_contain_text(["diverged 2 of 2", "finished 2 of 2"])
    table = csv.DictReader(io.StringIO(downloaded(tab, tab.button("Download table")).decode("utf-8-sig")))
    assert {row["optimizer.lr"]: row["outcome"] for row in table} == {
        "0.01": "finished 2 of 2",
        "10": "diverged 2 of 2",
    }
    tab.button("Open optimizer.lr 0.01, seed 1").click()
    tab.expect_batch(40)
    assert tab.workbench.experiment.seed == 1
