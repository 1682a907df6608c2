import re

from playwright.sync_api import expect

import gradiator as gr
from gradiator_app.lessons.classroom import shipped

ANSWER = "It pushes z below 0. <img src=x onerror=alert(1)>"


def fits(page):
    return page.evaluate("document.documentElement.scrollHeight <= innerHeight")


def test_a_student_goes_through_a_whole_lesson_and_hands_it_in(open_dashboard, tmp_path):
    tab = open_dashboard("penguins")
    page, lesson = tab.page, shipped()["dead-relus"]
    panel = page.get_by_role("region", name="Lesson")
    page.get_by_label("Experiment", exact=True).select_option(label=lesson.title)
    panel.get_by_label("Your answer").fill(ANSWER)
    for number, stage in enumerate(lesson.stages, 1):
        expect(panel.get_by_role("heading")).to_have_text(stage.title)
        if stage.has_button:
            expect(panel).not_to_contain_text(stage.outcome)
            tab.button(stage.button).click()
            expect(page.get_by_title(f"The current run: {stage.run}", exact=True)).to_be_visible()
            page.get_by_label("Speed").press("End")
            expect(panel).to_contain_text(stage.outcome)
            expect(tab.button(stage.view)).to_have_attribute("aria-pressed", "true")
            expect(tab.button("Next stage")).to_be_in_viewport(ratio=1)
            assert fits(page)
        if number < len(lesson.stages):
            tab.button("Next stage").click()
    assert [each.name for each in tab.workbench.desk.runs] == [stage.run for stage in lesson.stages[:3]]

    page.reload()
    expect(panel.get_by_role("heading")).to_have_text("Your turn")
    tab.button("Stage 1: Watch them die").click()
    expect(panel.get_by_label("Your answer")).to_have_value(ANSWER)
    panel.get_by_role("button", name="Settings").click()
    tab.button("Back to the lesson").click()

    tab.button("Save").click()
    with page.expect_download() as download:
        tab.button("Download").click()
    download.value.save_as(handed_in := tmp_path / "mine.gradiator")
    assert gr.Run.load(handed_in).tags["answers"]["questions"][0] == [lesson.stages[0].question, ANSWER]
    tab.button("Compare").click()
    page.get_by_role("button", name=re.compile("^Details")).first.click()
    expect(page.get_by_role("definition").filter(has_text=ANSWER)).to_be_visible()


def test_a_teacher_opens_a_copy_of_a_lesson_and_presents_it(open_dashboard):
    tab = open_dashboard("penguins")
    page, panel = tab.page, tab.page.get_by_role("region", name="Lesson")

    def open_lesson(text):
        tab.button("Open").click()
        file = {"name": "mine.toml", "mimeType": "text/plain", "buffer": text.encode()}
        page.get_by_role("dialog").locator("input[type=file]").set_input_files(file)

    open_lesson('description = "Not a lesson, but an experiment."\ndata.source = "moons"')
    expect(page.get_by_text("Not a lesson, but an experiment.")).to_be_visible()

    source = shipped()["backpropagation"].source.replace('title = "One neuron"', 'title = "<i>Mine</i>"')
    open_lesson(source.replace("train_to = 20", "train_to = -1"))
    expect(page.get_by_role("alert").filter(has_text="mine.toml: stage 8: train_to must be")).to_be_visible()
    open_lesson(source)
    expect(panel.get_by_role("heading")).to_have_text("<i>Mine</i>")
    expect(tab.button("Stop")).to_be_hidden()
    expect(tab.button("Gradients")).to_be_hidden()
    with page.expect_download() as download:
        tab.button("Download this lesson").click()
    assert download.value.path().read_text(encoding="utf-8") == source

    usual = tab.button("Step").bounding_box()["height"]
    page.keyboard.press("p")
    expect(panel.get_by_label("Your answer")).to_be_hidden()
    tab.wait_until(lambda: tab.button("Step").bounding_box()["height"] > 1.2 * usual)
    curves = page.get_by_label("Series").first
    expect(curves).to_be_visible()
    tab.button("Go to the blackboard").click()
    tab.button("Next").click()
    expect(tab.button("Reveal")).to_be_visible()
    expect(curves).to_be_hidden()
    assert fits(page)
    page.keyboard.press("Escape")
    tab.button("Leave the lesson").click()
    expect(tab.button("Stop")).to_be_visible()
    expect(tab.button("Breakpoints")).to_be_visible()
