"""No test here touches the mouse."""

import re

from playwright.sync_api import expect

import gradiator as gr
from benchmarks.contrast import measured, too_faint, watch_text
from gradiator_app.widgets import static

FOCUSED = f"""() => {{
    {static("focus.js")}
    const node = focused()
    return node && [node.ariaLabel || node.labels?.[0]?.textContent || node.textContent, getComputedStyle(node).outline]
}}"""


def tab_to(page, name, key="Tab"):
    """Every control on the way must have a name, and show that it has the focus."""
    for _ in range(150):
        page.keyboard.press(key)
        if found := page.evaluate(FOCUSED):
            assert found[0].strip() and "solid 2px" in found[1], found
            if re.fullmatch(name, found[0]):
                return
    raise AssertionError(f"Tab never reaches {name}.")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_the_page_is_worked_by_keys_and_is_legible_in_both_themes(open_dashboard):
    run = gr.Experiment.load("spiral").start("numpy")
    run.step(60)
    tab = open_dashboard(gr.Trainer(run, speed=10))
    page = tab.page
    watch_text(page)

    tab_to(page, "Save")
    press(page, "Enter")
    expect(page.get_by_role("dialog")).to_be_visible()
    press(page, "Escape")
    expect(tab.button("Save")).to_be_focused()

    tab_to(page, "Download this chart")
    press(page, "Enter")
    expect(tab.button("PNG image")).to_be_visible()
    press(page, "Escape")
    expect(tab.button("PNG image")).to_be_hidden()
    tab_to(page, "Loss by batch")
    page.keyboard.down("Shift")
    press(page, *["ArrowRight"] * 6)
    page.keyboard.up("Shift")
    expect(tab.button("Zoom out")).to_be_enabled()

    tab_to(page, "Neurons and their weights")
    press(page, *["PageDown"] * 5, "Enter")  # past the two keys and the two inputs
    expect(page.locator(".keyboard .reading")).to_contain_text("1 Dense, unit 0")
    expect(page.get_by_role("term").filter(has_text=re.compile("^Bias$"))).to_be_visible()
    assert run.batch == 60  # the arrows and Page Down were the pictures', not the page's
    found = measured(page)
    assert {"Decision boundary  ◆ validation", "Bias", "the border of Seed"} <= {text for _, _, text in found}
    assert not too_faint(found)

    tab_to(page, "Predictions", "Shift+Tab")
    press(page, "Enter")
    expect(page.get_by_text("click a cell")).to_be_visible()
    tab_to(page, "Make a dataset")
    tab_to(page, "Confusion matrix")
    press(page, "ArrowRight", "Enter")
    expect(page.get_by_role("button", name="True first arm, predicted second arm", pressed=True)).to_be_visible()
    tab.button("Toggle theme").press("Enter")
    expect(page.get_by_role("combobox", name="Dataset")).to_have_css("color", "rgb(233, 237, 244)")
    tab.wait_until(lambda: tab.workbench.dark)
    assert not too_faint(measured(page))

    tab.button("Make a dataset").press("Enter")
    expect(tab.button("Undo")).to_be_disabled()
    tab_to(page, "Plane of points")
    press(page, "Enter", "ArrowUp", "Enter")
    expect(page.get_by_role("radiogroup").locator("label").first).to_contain_text(re.compile("2$"))

    tab.button("Compare").press("Enter")
    tab.button("Hide all").press("Enter")
    tab_to(page, "Details of Spiral")
    tab.workbench.desk.rename(tab.workbench.desk.current, "Drawn anew")
    expect(tab.button("Details of Drawn anew")).to_be_focused()
