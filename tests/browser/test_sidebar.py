from playwright.sync_api import expect


def press(tab, name):
    tab.button(name).focus()
    tab.page.keyboard.press("Enter")


def type_in(tab, label, text):
    tab.page.get_by_label(label, exact=True).fill(text)
    tab.page.keyboard.press("Enter")


def test_building_layers_from_the_keyboard(open_dashboard):
    tab = open_dashboard("penguins")
    press(tab, "Add a layer")
    press(tab, "Add Dense")
    expect(tab.button("Edit layer 2, Dense")).to_be_focused()
    type_in(tab, "Units", "0")
    expect(tab.page.get_by_text("Units must be a whole number from 1 to 4,096")).to_be_visible()
    type_in(tab, "Units", "5")
    expect(tab.button("Edit layer 2, Dense")).to_contain_text("45 parameters")

    press(tab, "Move layer 2 down")
    expect(tab.button("Move layer 3 down")).to_be_focused()
    expect(tab.page.get_by_role("listitem").last).to_contain_text("this data needs shape 3")
    expect(tab.button("Start a new run")).to_be_disabled()
    press(tab, "Move layer 3 up")
    press(tab, "Move layer 2 up")
    tab.wait_until(lambda: [each.units for each in tab.workbench.experiment.layers] == [5, 8, None])
    expect(tab.button("Start a new run")).to_be_hidden()


def test_new_data_starts_a_new_run_and_keeps_the_old(open_dashboard):
    tab = open_dashboard("mnist-cnn")
    tab.button("Step").click()
    tab.expect_batch(1)
    tab.page.get_by_label("Dataset").select_option("moons")
    expect(tab.page.get_by_text("Changed the layers, batch size and epochs to fit Moons.")).to_be_visible()
    assert tab.page.evaluate("document.documentElement.scrollHeight") <= 768
    tab.button("Start a new run").click()
    tab.expect_batch(0)
    assert tab.workbench.status.run.data.name == "Moons"
    tab.button("Compare").click()
    expect(tab.page.get_by_role("button", name="Show MNIST digits")).to_be_visible()  # its curves are of other data


def test_a_click_on_step_straight_after_typing_trains_the_edited_run(open_dashboard):
    tab = open_dashboard("spiral")
    tab.page.get_by_label("Learning rate").fill("0.25")
    tab.button("Step").click()
    tab.expect_batch(1)
    assert tab.workbench.status.run.settings.lr == 0.25
