"""The walk through a batch, driven as a teacher would."""

import re

from playwright.sync_api import expect

import gradiator as gr
from tests.app.walk.test_walk import tiny
from tests.engine.training.runs import bits_so_far


def test_the_graph_is_walked_by_keys_and_clicks_and_ends_in_one_real_step(open_dashboard):
    tab = open_dashboard("spiral")
    page = tab.page
    tab.button("Inside a batch").click()
    expect(page.get_by_role("heading", name="Batch 1")).to_be_visible()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("PageDown")
    expect(page.get_by_role("heading", name="1 Dense: matmul")).to_be_visible()
    result = page.get_by_role("application", name="y, 1 Dense: matmul, 32 × 16")
    result.click(position={"x": 2, "y": 1})
    expect(page.locator(".example")).to_contain_text("y[0,0]")
    result.hover(position={"x": 3, "y": 1})
    expect(page.locator(".tip:visible")).to_contain_text("[0,0] = ")
    tab.button("WGSL").click()
    expect(page.locator(".scene pre")).to_contain_text("@compute")
    tab.button("WGSL").click()

    tab.button("Backward").click()
    expect(page.get_by_role("heading", name="Turning back")).to_be_visible()
    tab.button("Loss: log-softmax, shape [32, 2]").click()
    expect(page.get_by_role("heading", name="Back through Loss: log-softmax")).to_be_visible()
    tab.button("Preview").click()
    expect(page.get_by_text("after a step at 0.03")).to_be_visible()
    tab.button("Back to the walk").click()
    tab.button("Update").click()
    expect(page.get_by_role("heading", name="Update 0.weight")).to_be_visible()
    for _ in range(5):
        tab.button("Next").click()
    tab.expect_batch(0)
    tab.button("Take the step").click()
    expect(page.get_by_role("heading", name="Batch 2")).to_be_visible()
    stepped = gr.Experiment.load("spiral").start(device=tab.workbench.status.run.backend)
    stepped.step()
    assert bits_so_far(tab.workbench.status.run) == bits_so_far(stepped)

    tab.button("Play").click()
    tab.button("Pause and look").click()
    expect(tab.button("Pause and look")).to_be_hidden()


def test_the_blackboard_hides_a_result_and_a_click_on_a_weight_asks_why(open_dashboard):
    tab = open_dashboard(gr.Trainer(tiny()))
    page = tab.page
    for name in ("Inside a batch", "Blackboard", "Hide results", "Next"):
        tab.button(name).click()
    expect(page.locator(".chalk .result")).to_have_text("?")
    tab.button("Reveal").click()
    expect(page.locator(".chalk .result")).to_have_text(re.compile(r"\d\.\d"))
    tab.button("Why does w₃ move?").last.click()
    typed = page.get_by_role("textbox", name="Weight", exact=True)
    expect(typed).to_have_value("0.weight[1,0]")
    expect(page.get_by_text("agrees with backpropagation")).to_be_visible()
    typed.fill("<img src=x onerror=alert(1)>")
    typed.press("Enter")
    expect(page.locator(".why [role=alert]")).to_contain_text("no parameter called '<img")
