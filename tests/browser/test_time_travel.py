import time

import pytest
from playwright.sync_api import expect

import gradiator as gr

# Where the loss chart draws a batch, in the window, and how far its past, its future and the other runs reach.
CHART = """batch => {
    const view = [...Bokeh.index.all_views()].find(({model}) => model.renderers?.[0]?.data_source?.data.mean)
    const sources = [...new Set(view.model.renderers.map(each => each.data_source))].map(each => each.data)
    return {
        x: view.el.getBoundingClientRect().x + view.frame.x_scale.compute(batch),
        lines: sources.filter(each => each.mean).map(each => each.batch.at(-1) ?? null),
        others: sources.find(each => each.run).batch.map(each => each.at(-1)),
    }
}"""


def type_in(tab, label, text):
    tab.page.get_by_label(label, exact=True).fill(text)
    tab.page.keyboard.press("Enter")


@pytest.fixture
def run():
    run = gr.Experiment.load("spiral").start()
    run.step(40)
    run.edit(lr=0.01).step(50)
    return run


def test_rewinding_forking_and_stopping_at_a_breakpoint(open_dashboard, run):
    tab = open_dashboard(gr.Trainer(run))
    page, timeline = tab.page, tab.page.get_by_role("slider", name="Timeline")
    tab.button("Back").click()
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("PageUp")
    tab.expect_batch(87)

    y = timeline.bounding_box()["y"] + 18
    page.mouse.move(page.evaluate(CHART, 70)["x"], y)
    page.mouse.down()
    tab.expect_batch(70)
    page.mouse.move(page.evaluate(CHART, 20)["x"], y, steps=8)
    page.mouse.up()
    tab.expect_batch(20)
    tab.wait_until(lambda: page.evaluate(CHART, 0)["lines"] == [20, 90])
    expect(page.get_by_label("Learning rate", exact=True)).to_have_value("0.03")
    for key, batch in (("Home", 0), ("Shift+ArrowRight", 10), ("End", 90)):
        timeline.press(key)
        tab.expect_batch(batch)
    tab.button("Edit at batch 40: learning rate 0.03 → 0.01").click()
    tab.expect_batch(40)
    type_in(tab, "Go to batch", "91")
    expect(page.get_by_text("Type 0 to 90")).to_be_visible()
    type_in(tab, "Go to batch", "60")
    tab.expect_batch(60)

    type_in(tab, "Learning rate", "0.2")
    tab.button("Edit a layer").click()
    expect(page.get_by_text(f"weight[0, 0] is {run.snapshot().weights['0.weight'][0, 0]:.5g}")).to_be_visible()
    page.get_by_label("Frozen").check()
    tab.button("Fork at batch 60").click()
    expect(tab.button("Edit at batch 60: learning rate 0.01 → 0.2, froze 1 Dense")).to_be_visible()
    tab.button("Breakpoints").click()
    page.get_by_label("Batch", exact=True).fill("75")
    tab.button("Add breakpoint").click()
    expect(tab.button("Stop at batch 75")).to_be_visible()
    tab.button("Play").click()
    expect(page.get_by_role("alert").filter(has_text="Stopped at batch 75.")).to_be_visible()
    drawn = page.evaluate(CHART, 0)
    assert (drawn["lines"], drawn["others"]) == ([75, None], [90])


def test_a_slow_seek_shows_progress_and_can_be_cancelled(open_dashboard, run, monkeypatch):
    def never_arrive(batch, seconds):
        time.sleep(seconds)
        return 1

    tab = open_dashboard(gr.Trainer(run))
    monkeypatch.setattr(run, "seek_for", never_arrive)
    type_in(tab, "Go to batch", "30")
    expect(tab.page.get_by_text("Replaying")).to_be_visible()
    tab.button("Cancel").click()
    expect(tab.page.get_by_role("slider", name="Timeline")).to_have_attribute("aria-valuenow", "90")
    expect(tab.button("Cancel")).to_be_hidden()
    assert run.batch == 90
