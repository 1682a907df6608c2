import numpy as np
import pytest
from playwright.sync_api import expect

import gradiator as gr
from gradiator import nn, optim
from gradiator.training.views.flow import flow_of

COLUMNS = "([name, keys]) => keys.map((key) => [...Bokeh.documents[0].get_model_by_name(name).data[key]])"
ON_SCREEN = """([x, y]) => {
    const view = Bokeh.index.find_one(Bokeh.documents[0].get_model_by_name("network"))
    const { left, top } = view.canvas_view.el.getBoundingClientRect()
    return [left + view.frame.x_scale.compute(x), top + view.frame.y_scale.compute(y)]
}"""
FILLS_ITS_ROOM = """() => {
    const plot = Bokeh.documents[0].get_model_by_name("network")
    return Math.abs(plot.inner_width / plot.x_range.end + plot.inner_height / plot.y_range.start) < 1e-6
}"""


def columns(tab, source, *keys):
    tab.page.wait_for_function(FILLS_ITS_ROOM)
    return tab.page.evaluate(COLUMNS, [source, keys])


def point_at(tab, x, y):
    tab.page.mouse.move(*tab.page.evaluate(ON_SCREEN, [x, y]), steps=2)


def test_hover_gives_the_real_number_of_the_batch_shown(open_dashboard):
    tab = open_dashboard("mnist-cnn", size=(1920, 1080))
    tab.button("Step").click()
    expect(tab.page.get_by_text("After batch 1", exact=True)).to_be_visible()
    left, bottom, width, height = (each[0] for each in columns(tab, "network maps", "x", "y", "width", "height"))
    rows, across = tab.page.evaluate("Bokeh.documents[0].get_model_by_name('network maps').data.image[0].shape")
    point_at(tab, left + (29 + 12.5) * width / across, bottom + height - 7.5 * height / rows)  # in the second tile
    tooltip = tab.page.get_by_text("channel 1, row 7, column 12")
    expect(tooltip).to_be_visible()
    shown = float(tooltip.locator("b").inner_text().replace("−", "-"))
    assert shown == pytest.approx(flow_of(tab.workbench.status.run, 0).layers[0].values[1, 7, 12], rel=1e-4)


def test_the_sample_stays_pinned_unless_it_follows_the_batch(open_dashboard):
    tab = open_dashboard("penguins")
    run, number = tab.workbench.status.run, tab.page.get_by_role("spinbutton", name="Sample", exact=True)
    tab.page.get_by_label("Sample from").select_option("validation")
    tab.button("Previous sample").click()
    tab.button("Step").click()
    expect(tab.page.get_by_text("After batch 1", exact=True)).to_be_visible()
    expect(number).to_have_value(str(run.data.size("validation") - 1))
    tab.wait_until(lambda: "true label: Chinstrap" in columns(tab, "network batch labels", "text")[0])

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
    expect(tab.page.get_by_text(name)).to_be_visible()

    assert "25 Dense" not in columns(tab, "network labels", "text")[0]
    for _ in range(4):
        tab.button("Later layers").dispatch_event("click")
    expect(tab.button("Later layers")).to_be_disabled()
    tab.wait_until(lambda: "25 Dense" in columns(tab, "network labels", "text")[0])
