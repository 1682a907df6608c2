import re

import numpy as np
import pytest
from playwright.sync_api import expect

import gradiator as gr
from gradiator_app.series import MOST_POINTS

# What the browser itself holds for one of the two charts.
CHART = """index => {
    const view = [...Bokeh.index.all_views()]
        .filter(({model}) => model.type === "Figure" && model.renderers[0]?.data_source?.data.mean)[index]
    const {x_range, y_range, y_scale, renderers} = view.model, box = view.el.getBoundingClientRect()
    const columns = source => Object.fromEntries(Object.entries(source.data).map(([name, all]) => [name, [...all]]))
    return {
        x: [x_range.start, x_range.end], y: [y_range.start, y_range.end], scale: view.frame.y_scale.type,
        training: columns(renderers[0].data_source), validation: columns(renderers.at(-1).data_source),
        colour: renderers[0].glyph.line_color.value, box: [box.x, box.y, box.width, box.height],
    }
}"""


def chart(tab, index=0):
    return tab.page.evaluate(CHART, index)


def point(tab, across):
    x, y, width, height = chart(tab)["box"]
    return x + across * width, y + 0.4 * height


@pytest.fixture
def trained(open_dashboard):
    def trained(batches):
        run = gr.Experiment.load("spiral").start()
        run.step(batches)
        return open_dashboard(gr.Trainer(run, speed=100))

    return trained


def test_the_charts_show_what_was_recorded(trained):
    tab = trained(100)
    history, validation = tab.workbench.status.history, tab.workbench.status.validation
    loss, accuracy = chart(tab, 0), chart(tab, 1)
    assert loss["training"]["batch"] == list(range(1, 101))
    np.testing.assert_allclose(loss["training"]["value"], history["loss"])
    np.testing.assert_allclose(loss["validation"]["value"], validation["loss"])
    np.testing.assert_allclose(accuracy["training"]["value"], 100 * history["accuracy"], rtol=1e-6)

    tab.page.mouse.move(*point(tab, 0.4))
    tooltip = tab.page.locator(".bk-Tooltip .bk-tooltip-content").filter(has_text="smoothed")
    batch, value = re.search(r"batch:\s*(\d+).*update:\s*([\d.]+)", tooltip.inner_text(), re.S).groups()
    assert float(value) == pytest.approx(history["loss"][int(batch) - 1], rel=1e-3)

    tab.page.get_by_role("combobox", name="Smoothing").select_option("50")
    tab.wait_until(lambda: chart(tab)["training"]["mean"][-1] == pytest.approx(history["loss"][-50:].mean()))
    tab.page.get_by_role("combobox", name="Series").last.select_option(label="Learning rate")
    tab.wait_until(lambda: np.allclose(chart(tab, 1)["training"]["value"], history["lr"]))
    assert chart(tab, 1)["validation"]["value"] == []

    tab.button("Log").first.click()
    tab.wait_until(lambda: chart(tab)["scale"] == "LogScale")
    low, high = chart(tab)["y"]
    assert 0 < low < history["loss"].min() and history["loss"].max() < high


def test_zoom_brings_detail_and_survives_training(trained):
    tab = trained(3000)
    assert len(chart(tab)["training"]["batch"]) <= MOST_POINTS + 6
    tab.page.mouse.move(*point(tab, 0.4))
    tab.page.mouse.down()
    tab.page.mouse.move(*point(tab, 0.5), steps=3)
    tab.page.mouse.up()
    tab.wait_until(lambda: set(np.diff(chart(tab)["training"]["batch"])) == {1})
    zoomed = chart(tab)["x"]
    assert zoomed[0] > 500 and zoomed[1] < 3000

    tab.button("Play").click()
    tab.wait_until(lambda: tab.workbench.status.batch > 3030)
    tab.button("Pause").click()
    tab.expect_state("Paused")
    assert chart(tab, 0)["x"] == chart(tab, 1)["x"] == zoomed

    tab.button("Zoom out").click()
    tab.wait_until(lambda: chart(tab)["training"]["batch"][-1] == tab.workbench.status.batch)
    assert chart(tab)["x"][0] <= 0 and chart(tab)["x"][1] > 3030


def test_a_chart_fills_the_window_and_follows_the_theme(trained):
    tab = trained(20)
    before = chart(tab)
    tab.button("Fill the window with this chart").first.click()
    tab.wait_until(lambda: chart(tab)["box"][2] > 1300 and chart(tab)["box"][3] > 550)
    tab.button("Step").click()
    tab.wait_until(lambda: len(chart(tab)["training"]["batch"]) == 21)
    assert len(chart(tab, 1)["training"]["batch"]) == 20  # the hidden one is not sent

    tab.page.keyboard.press("Escape")
    tab.wait_until(lambda: chart(tab)["box"] == before["box"])
    assert len(chart(tab, 1)["training"]["batch"]) == 21
    tab.button("Toggle theme").click()
    tab.wait_until(lambda: chart(tab)["colour"] != before["colour"])
    expect(tab.button("Play")).to_have_css("background-color", "rgb(130, 177, 255)")
