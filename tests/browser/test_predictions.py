import re
from xml.etree import ElementTree

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from gradiator import Experiment
from gradiator.training.views.predictions import predictions_of


def drag(page, target, *points):
    """Through places given as shares of the target's sides."""
    box = target.bounding_box()
    for number, (x, y) in enumerate(points):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=2)
        if number == 0:
            page.mouse.down()
    page.mouse.up()


def download(tab, what, kind):
    tab.button(f"Download {what}").first.click()
    with tab.page.expect_download() as waiting:
        tab.button(kind).click()
    return waiting.value


def words(file):
    return " ".join(ElementTree.parse(file.path()).getroot().itertext())


def test_open_a_cell_then_draw_a_digit_and_the_run_is_unchanged(open_dashboard):
    experiment = Experiment.load("mnist-mlp")
    run, alone = experiment.start("numpy"), experiment.start("numpy")
    run.step(100)
    alone.step(101)
    tab = open_dashboard(experiment.trainer(run))
    page = tab.page
    tab.button("Predictions").click()
    count = predictions_of(run).confusion(np.arange(10))[3, 3]
    page.get_by_role("button", name=f"True 3, predicted 3: {count} of 100").click()
    expect(page.get_by_role("img", name=re.compile("true 3, predicted 3"))).to_have_count(40)

    tab.button("Draw").click()
    expect(page.get_by_text("for 2", exact=True)).to_be_visible()
    drag(page, page.get_by_role("application", name="Drawing pad"), (0.15, 0.1), (0.12, 0.6))  # far from the middle
    expect(page.get_by_text("for 1", exact=True)).to_be_visible()
    tab.button("Step").click()
    expect(page.get_by_text("After batch 101").locator("visible=true")).to_be_visible()
    for name, weights in alone.snapshot().weights.items():
        assert weights.tobytes() == run.snapshot().weights[name].tobytes()


def test_click_points_in_and_train_on_them(open_dashboard):
    tab = open_dashboard("penguins")
    page = tab.page
    tab.button("Step").click()
    tab.expect_batch(1)
    tab.button("Make your own 2-D data").click()
    plane = page.get_by_role("application", name="Plane of points")
    drag(page, plane, (0.25, 0.25))
    expect(tab.button("Undo")).to_be_enabled()
    expect(tab.button("Train on these")).to_be_disabled()
    page.get_by_role("radio", name="orange").check()
    drag(page, plane, (0.5, 0.5))
    expect(tab.button("Train on these")).to_be_enabled()
    tab.button("Undo").click()
    expect(page.locator(".plane circle")).to_have_count(1)
    drag(page, plane, (0.6, 0.8), (0.85, 0.8))
    tab.button("Train on these").click()

    tab.wait_until(lambda: tab.workbench.status.run.data.name == "Your points" and tab.workbench.status.batch)
    rows = tab.workbench.status.run.data.train
    np.testing.assert_allclose(rows["inputs"][rows["labels"] == 0], [[-1, 1]], atol=0.05)
    assert len(rows["labels"]) == page.locator(".plane circle").count() > 10
    tab.button("Compare").click()
    tab.button("Show all").click()
    expect(page.get_by_role("list", name="Runs on the charts")).to_be_visible()
    assert "Penguins" in words(download(tab, "this chart", "SVG drawing"))


def test_charts_and_views_download_with_their_legends(open_dashboard):
    experiment = Experiment.load("spiral")
    experiment.data.source, experiment.title = "curve", "<b>Curve</b>"
    tab = open_dashboard(experiment, dark=True)
    tab.button("Step").click()
    tab.expect_batch(1)

    chart = download(tab, "this chart", "SVG drawing")
    assert chart.suggested_filename == "b-curve-b-loss-by-batch-batch-1.svg"
    assert all(each in words(chart) for each in ("<b>Curve</b> · epoch 0, batch 1", "training", "validation"))

    tab.button("Predictions").click()
    expect(tab.page.get_by_text("Predicted against true")).to_be_visible()
    expect(tab.page.get_by_text("Largest errors")).to_be_visible()
    assert "predicted value" in words(download(tab, "this view", "SVG drawing"))
    with Image.open(download(tab, "this view", "PNG image").path()) as picture:
        pixels = np.asarray(picture.convert("RGBA"))
    assert pixels.shape[1] == 3000 and (pixels[..., 3] == 255).all() and pixels[0, 0, :3].tolist() == [0x1A, 0x20, 0x2B]
    assert pixels[len(pixels) // 3 :, :1000, :3].max() > 150  # the plot is on it
