"""Markup, TeX, a tooltip's fields and a template's braces, in every name that a user can give."""

import json
from xml.etree import ElementTree

from playwright.sync_api import expect

import gradiator as gr
from benchmarks.contrast import watch_text
from gradiator.data.corpus import Corpus
from gradiator_app.runs.listed import ListedRun

NAME = "<u>$$x@x$${{}}"  # short enough to be shown whole
CLASSIFIED = f"{NAME}a,{NAME}b,kind\n" + "".join(f"{n / 9},{n % 7 / 3},{(NAME, 'b')[n % 8 == 7]}\n" for n in range(40))
LESSON = f"""title = {json.dumps(NAME)}
experiment = {{ data.source = "curve", layers = [{{ kind = "dense", units = 1, activation = "none" }}] }}
[[stages]]
""" + "".join(f"{key} = {json.dumps(NAME + key)}\n" for key in ("title", "text", "question", "button", "outcome"))


def expect_as_typed(tab, *wanted):
    """Waits for the texts, on a canvas or off it. No other text may hold a part of the name alone."""
    shown = []

    def are_there():
        shown[:] = tab.page.evaluate("written().map((each) => each.text)")
        return all(any(text in each for each in shown) for text in wanted)

    tab.wait_until(are_there)
    assert not [text for text in shown if "{{}}" in text and NAME not in text]
    assert not tab.page.locator("u").count()


def upload(tab, button, name, text):
    tab.button(button).click()
    file = {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
    tab.page.get_by_role("dialog").locator("input[type=file]").set_input_files(file)


def add_run(tab, run):
    tab.workbench.switch(ListedRun(run).ready)


def test_names_are_shown_as_typed(open_dashboard):
    tab = open_dashboard("spiral")
    page = tab.page
    watch_text(page)
    upload(tab, "Upload…", f"{NAME}.csv", CLASSIFIED)
    expect_as_typed(tab, f"{NAME}.csv", f"{NAME}a")
    tab.button("Start a run").click()
    expect_as_typed(tab, f"{NAME}a", f"{NAME}b")  # the boundary's axes
    tab.button("Step").click()

    page.keyboard.press("Tab")
    reading, plots = page.locator(".keyboard .reading"), page.locator(".bk-events:visible")
    for plot, turns, tooltip in ((2, 3, f"Input, {NAME}a"), (3, 1, NAME)):
        plots.nth(plot).focus()
        expect(page.locator(".keyboard .help")).to_be_visible()
        for _ in range(turns):
            page.keyboard.press("PageDown")
        expect(reading).to_contain_text(tooltip)
        expect_as_typed(tab)
    plots.nth(2).press("Enter")
    expect(page.get_by_text(f"Input, {NAME}a", exact=True)).to_be_visible()  # in the inspector

    for view, text in (("One sample", "true label: <u>$$"), ("Predictions", "true class")):
        tab.button(view).click()
        expect_as_typed(tab, text, NAME)
    tab.button("Download this view").click()
    with page.expect_download() as download:
        tab.button("SVG drawing").click()
    drawing = ElementTree.parse(download.value.path()).getroot()
    assert NAME in drawing.itertext() and not drawing.findall(".//{*}u")
    tab.button("Compare").click()
    tab.button(f"Details of {NAME}.csv").click()
    expect_as_typed(tab, f"{NAME}.csv, 32 rows")
    for dialog in ("Save", f"Delete {NAME}.csv"):
        tab.button(dialog).click()
        expect(page.get_by_role("dialog")).to_contain_text(f"{NAME}.csv")
        expect_as_typed(tab)
        page.keyboard.press("Escape")

    data = gr.Dataset([[0.0], [1.0], [2.0]], [[0.5], [1.5], [2.0]], feature_names=[f"{NAME}c"])
    model = gr.nn.Linear(1, 1)
    add_run(tab, gr.Run(model, data, gr.optim.SGD(model.parameters(), lr=0.1), device="numpy"))
    tab.button("Predictions").click()
    expect_as_typed(tab, "The fit")
    tab.wait_until(
        lambda: page.evaluate("name => written().filter((each) => each.text === name).length", f"{NAME}c") > 1
    )

    writer = gr.Experiment.load("char-gpt")
    writer.take_data(Corpus(NAME, NAME * 200))
    writer.task.param.update(layers=1, heads=1, width=16)
    writer.data.context, writer.batch_size = 8, 8
    run = writer.start("numpy")
    run.edit(lr=0.03).step(100)
    add_run(tab, run)
    page.get_by_label("Prompt", exact=True).fill(f"{NAME}<u>")
    page.get_by_label("Temperature").fill("0")
    page.keyboard.press("Enter")
    expect(page.get_by_label("It writes")).to_contain_text(f"{NAME}<u>$$x@x$$")  # the prompt, and what follows it
    assert not page.locator("u").count()

    upload(tab, "Open", f"{NAME}.toml", LESSON)
    tab.button(f"{NAME}button").click()
    expect_as_typed(tab, *(NAME + key for key in ("title", "text", "question", "outcome")))
