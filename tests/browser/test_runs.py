from playwright.sync_api import expect

import gradiator as gr

MARKUP = "<img src=x onerror=alert(1)>"  # if it were ever markup, the request for x would fail the test


def test_a_reload_comes_back_to_the_playing_run_and_a_link_starts_a_new_one(open_dashboard):
    experiment = gr.Experiment.load("spiral")
    experiment.param.update(seed=41, speed=2)
    tab = open_dashboard(experiment)
    tab.button("Play").click()
    tab.expect_state("Running")
    tab.page.reload()
    tab.button("Pause").click()
    tab.wait_until(lambda: tab.workbench.trainer.state == "paused")

    tab.button("Share").click()
    link, secret = tab.page.get_by_label("Link", exact=True).input_value(), tab.workbench.desk.secret
    assert secret in tab.page.url and secret not in link
    tab.page.goto(link)
    tab.expect_batch(0)
    expect(tab.page.get_by_label("Seed", exact=True)).to_have_value("41")


def test_runs_are_compared_handed_in_and_opened(open_dashboard, tmp_path):
    tab = open_dashboard("spiral")
    page = tab.page
    for name, batch in (("+Epoch", 15), ("Reset", 0), ("Step", 1), ("Compare", 1)):
        tab.button(name).click()
        tab.expect_batch(batch)
    page.get_by_label("Name of Spiral (2)").fill(MARKUP)
    page.keyboard.press("Enter")
    page.get_by_label("Select Spiral", exact=True).click()
    tab.expect_batch(15)

    tab.button("Save").click()
    page.get_by_role("dialog").get_by_label(MARKUP).check()
    page.get_by_label("Your name").fill(MARKUP)
    page.get_by_label("Notes").fill(MARKUP)
    with page.expect_download() as download:
        page.get_by_role("dialog").get_by_role("button", name="Download").click()
    good, cut = tmp_path / "good.gradiator", tmp_path / "cut.gradiator"
    download.value.save_as(good)
    cut.write_bytes(good.read_bytes()[:500])
    assert [(run.name, run.tip) for run in gr.open_runs(good).runs] == [("Spiral", 15), (MARKUP, 1)]

    tab.button("Open").click()
    page.locator("dialog input[type=file]").set_input_files([cut, good])
    expect(page.get_by_text("cut.gradiator is cut short")).to_be_visible()
    expect(page.get_by_role("cell", name=MARKUP, exact=True)).to_have_count(2)
    tab.button(f"Delete {MARKUP}").last.click()
    tab.button("Delete").click()
    expect(page.get_by_text("3 runs, 3 on the curves")).to_be_visible()
