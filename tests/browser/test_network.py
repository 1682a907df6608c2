import re

import numpy as np
import pytest
from playwright.sync_api import expect

import gradiator as gr
from gradiator import nn, optim
from gradiator.training.views.flow import flow_of
from gradiator.training.views.health import health_of
from gradiator_app.views.sample_picker import in_turns

COLUMNS = "([name, keys]) => keys.map((key) => [...Bokeh.documents[0].get_model_by_name(name).data[key]])"
ON_SCREEN = """([name, x, y]) => {
    const view = Bokeh.index.find_one(Bokeh.documents[0].get_model_by_name(name))
    const { left, top } = view.canvas_view.el.getBoundingClientRect()
    return [left + view.frame.x_scale.compute(x), top + view.frame.y_scale.compute(y)]
}"""
FILLS_ITS_ROOM = """(name) => {
    const plot = Bokeh.documents[0].get_model_by_name(name)
    return plot && Math.abs(plot.inner_width / plot.x_range.end + plot.inner_height / plot.y_range.start) < 1e-6
}"""


def columns(tab, source, *keys, plot="network"):
    tab.page.wait_for_function(FILLS_ITS_ROOM, arg=plot)
    return tab.page.evaluate(COLUMNS, [source, keys])


def point_at(tab, x, y, plot="network"):
    tab.page.mouse.move(*tab.page.evaluate(ON_SCREEN, [plot, x, y]), steps=2)


def test_hover_gives_the_real_number_of_the_batch_shown(open_dashboard):
    tab = open_dashboard("mnist-cnn", size=(1920, 1080))
    tab.button("Step").click()
    expect(tab.page.get_by_text("After batch 1", exact=True)).to_be_visible()
    left, bottom, width, height = (each[1] for each in columns(tab, "network maps", "x", "y", "width", "height"))
    rows, across = tab.page.evaluate("Bokeh.documents[0].get_model_by_name('network maps').data.image[1].shape")
    row, column = (7.5, 29 + 12.5) if across > 28 else (29 + 7.5, 12.5)  # in the second tile
    point_at(tab, left + column * width / across, bottom + height - row * height / rows)
    tooltip = tab.page.get_by_text("channel 1, row 7, column 12")
    expect(tooltip).to_be_visible()
    shown = float(tooltip.locator("b").inner_text().replace("−", "-"))
    assert shown == pytest.approx(flow_of(tab.workbench.status.run, 0).layers[0].values[1, 7, 12], rel=1e-4)

    tab.wait_until(lambda: columns(tab, "receptive field", "left")[0])
    x, y, side = (each[0] for each in columns(tab, "network image", "x", "y", "width"))
    left, right, top, bottom = (each[0] for each in columns(tab, "receptive field", "left", "right", "top", "bottom"))
    marked = np.array([left - x, right - x, y + side - top, y + side - bottom]) * 28 / side
    assert marked == pytest.approx([11, 14, 6, 9])


def test_neurons_answer_the_pointer_and_gradients_keep_their_past(open_dashboard):
    tab = open_dashboard("spiral")
    run = tab.workbench.status.run
    for batch in (1, 2):
        tab.button("Step").click()
        expect(tab.page.get_by_text(f"After batch {batch}", exact=True)).to_be_visible()
    x, y, side = (each[2 + 3] for each in columns(tab, "neuron maps", "x", "y", "side", plot="neurons"))
    point_at(tab, x + side / 2, y + side / 2, "neurons")
    expect(tab.page.get_by_text("1 Dense, unit 3")).to_be_visible()
    tab.wait_until(lambda: columns(tab, "enlarged neuron", "x", plot="neurons")[0])
    tab.page.mouse.down(), tab.page.mouse.up()
    bias = tab.page.locator("dt", has_text=re.compile("^Bias$")).locator("+ dd")
    expect(bias).to_have_text(f"{run.snapshot().weights['0.bias'][3]:.4g}")

    tab.button("Their gradients").click()
    tab.wait_until(lambda: columns(tab, "neuron edges", "kind", plot="neurons")[0][0] == "gradient")
    [values] = columns(tab, "neuron edges", "value", plot="neurons")
    assert values[:32] == pytest.approx(health_of(run).layers[0].gradients, abs=1e-6)

    tab.button("Gradients").click()
    expect(tab.page.get_by_text("On batch 3, before its update")).to_be_visible()
    tab.page.wait_for_function(FILLS_ITS_ROOM, arg="health")
    first = "() => ['xs', 'ys'].map((key) => Bokeh.documents[0].get_model_by_name('health lines').data[key][0][0])"
    x, y = tab.page.evaluate(first)
    point_at(tab, x + 1, y, "health")
    expect(tab.page.get_by_text(re.compile(r"Gradient norm [\d.]+after batch 0"))).to_be_visible()
    untouched = gr.Experiment.load("spiral").start(run.backend)
    untouched.step(2)
    np.testing.assert_equal(dict(run.snapshot().arrays), dict(untouched.snapshot().arrays))


def test_the_sample_stays_pinned_unless_it_follows_the_batch(open_dashboard):
    tab = open_dashboard("penguins")
    run, number = tab.workbench.status.run, tab.page.get_by_role("spinbutton", name="Sample", exact=True)
    tab.button("One sample").click()
    tab.page.get_by_label("Sample from").select_option("validation")
    tab.button("Previous sample").click()
    tab.button("Step").click()
    expect(tab.page.get_by_text("After batch 1", exact=True)).to_be_visible()
    expect(number).to_have_value(str(last := in_turns(run.data.validation["labels"])[-1]))
    label = run.data.class_names[run.data.validation["labels"][last]]
    tab.wait_until(lambda: f"true label: {label}" in columns(tab, "network batch labels", "text")[0])

    tab.button("Follow the batch").click()
    tab.button("Step").click()
    expect(tab.page.get_by_text("After batch 2", exact=True)).to_be_visible()
    expect(number).to_have_value(str(run.next_rows()[0]))
    number.fill("99999")
    number.press("Enter")
    expect(number).to_have_value(str(len(run.data) - 1))
    expect(tab.button("Follow the batch")).to_have_attribute("aria-pressed", "false")


def test_a_deep_model_of_ones_own_with_markup_in_its_names(open_dashboard):
    name = "<i>tag</i>"
    data = gr.Dataset(np.eye(8, 2), np.arange(8) % 2, class_names=[name, "b"], feature_names=[name, "b"])
    model = nn.Sequential(*(nn.Linear(2, 2) for _ in range(25)))
    tab = open_dashboard(gr.Trainer(gr.Run(model, data, optim.SGD(model.parameters(), lr=0.1), device="numpy")))
    left, bottom, height = (each[0] for each in columns(tab, "network maps", "x", "y", "height"))
    point_at(tab, left + 9, bottom + 0.75 * height)
    expect(tab.page.get_by_text(f"Input · X{name}")).to_be_visible()

    assert "25 Dense" not in columns(tab, "network labels", "text")[0]
    for _ in range(25):  # each turn brings in at least one layer
        tab.button("Later layers").dispatch_event("click")
    expect(tab.button("Later layers")).to_be_disabled()
    tab.wait_until(lambda: "25 Dense" in columns(tab, "network labels", "text")[0])
