import re

from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"


def test_a_base_trains_in_view_and_the_text_tab_follows_its_sequel(open_dashboard):
    tab = open_dashboard("spiral")
    page = tab.page
    expect(tab.button("Text")).to_be_hidden()
    page.get_by_label("Experiment", exact=True).select_option("lora")
    expect(page.get_by_text("Step 1 of 2")).to_be_visible()
    expect(page.get_by_text("tokens a second")).to_be_visible()
    tab.button("Pause").click()
    tab.expect_state("Paused")

    page.get_by_label("Prompt", exact=True).fill(MARKUP + r"\n")
    page.keyboard.press("Enter")
    written = page.get_by_label("It writes")
    expect(written).to_contain_text(MARKUP)
    expect(written.locator("img")).to_have_count(0)
    expect(page.get_by_label("Loss of each token").get_by_role("button").last).to_have_text("↵")

    tab.button("Go on now").click()
    # The letters in Python's manual, and so the size of the base, differ by version.
    expect(page.get_by_text(re.compile(r"6,144 trainable and 6\d,\d{3} frozen parameters"))).to_be_visible()
    expect(page.get_by_text("Step 1 of 2")).to_be_hidden()
    tab.button("Fine-tune this run").click()
    with page.expect_download() as download:
        tab.button("Adapters as safetensors").click()
    assert download.value.suggested_filename == "adapters.safetensors"
