import numpy as np
from playwright.sync_api import expect

import gradiator as gr
from gradiator import nn, optim


def short(batches):
    experiment = gr.Experiment.load("spiral")
    experiment.param.update(batches=batches, speed=None)
    return experiment


def own_trainer(lr=0.01, name="Own", **options):
    inputs = np.linspace(-1, 1, 40, dtype=np.float32)[:, None]
    model, data = nn.Sequential(nn.Linear(1, 1)), gr.Dataset(inputs, 3 * inputs, validation=0.2)
    return gr.Trainer(gr.Run(model, data, optim.SGD(model.parameters(), lr=lr), 8, name=name, **options))


def test_the_page_opens_on_batch_0_and_one_click_trains_the_cnn(open_dashboard):
    tab = open_dashboard()
    tab.expect_state("Ready")
    tab.expect_batch(0)
    expect(tab.page.get_by_role("combobox", name="Experiment")).to_have_value("mnist-cnn")
    expect(tab.page.get_by_text(tab.workbench.status.run.backend.label, exact=True)).to_be_visible()
    tab.button("Play").click()
    expect(tab.page.get_by_text("batches/s")).to_be_visible()
    tab.wait_until(lambda: tab.workbench.status.batch >= 21)
    tab.button("Pause").click()
    tab.expect_state("Paused")
    tab.expect_batch(tab.workbench.trainer.run.batch)
    accuracy = tab.workbench.status.validation["accuracy"]
    assert accuracy[0] < 0.3 and accuracy[-1] > 0.6
    expect(tab.page.get_by_text(f"validation {accuracy[-1]:.1%}")).to_be_visible()


def test_ten_quick_clicks_on_step_run_exactly_ten_batches(open_dashboard):
    tab = open_dashboard("spiral")
    tab.button("Step").evaluate("button => { for (let i = 0; i < 10; i++) button.click() }")
    tab.expect_batch(10)
    tab.expect_state("Paused")
    assert tab.workbench.trainer.run.batch == 10

    end_of_epoch = 10 + tab.workbench.status.run.batches_until_epoch(tab.workbench.status.epoch + 1)
    tab.button("+Epoch").click()
    tab.expect_batch(end_of_epoch)


def test_a_run_can_be_stopped_extended_finished_and_reset(open_dashboard):
    tab = open_dashboard(short(30))
    epoch = tab.workbench.status.run.batches_until_epoch(1)
    tab.button("Step").click()
    tab.expect_batch(1)
    tab.button("Stop").click()
    expect(tab.page.get_by_text("Stopped after 1 batch ")).to_be_visible()
    expect(tab.button("Step")).to_be_disabled()

    tab.button("Extend").click()
    expect(tab.page.get_by_text("Finished after 30 batches")).to_be_visible()
    tab.page.get_by_role("combobox", name="How far to extend").select_option(label="by 5 epochs")
    tab.button("Extend").click()
    expect(tab.page.get_by_text(f"Finished after {30 + 5 * epoch} batches")).to_be_visible()
    tab.button("Summary").click()
    accuracy = tab.workbench.status.run.evaluate()["accuracy"]
    expect(tab.page.locator("dt:text-is('Validation accuracy') + dd")).to_have_text(f"{accuracy:.1%}")

    losses = tab.workbench.status.history["loss"]
    tab.button("Reset").click()
    tab.expect_state("Ready")
    expect(tab.button("Extend")).to_be_hidden()
    tab.button("Play").click()
    expect(tab.page.get_by_text("Finished after 30 batches")).to_be_visible()
    np.testing.assert_array_equal(tab.workbench.status.history["loss"], losses[:30])


def test_keys_play_and_step_but_not_while_typing(open_dashboard):
    tab = open_dashboard("spiral")
    keyboard = tab.page.keyboard
    tab.page.evaluate("document.body.prepend(Object.assign(document.createElement('input'), {id: 'typing'}))")
    tab.page.locator("#typing").focus()
    for key in ("Space", "ArrowRight", "PageDown"):
        keyboard.press(key)
    expect(tab.page.locator("#typing")).to_have_value(" ")
    tab.page.locator("#typing").evaluate("input => input.remove()")

    tab.button("Step").click()
    keyboard.press("ArrowRight")
    keyboard.press("PageDown")
    tab.expect_batch(3)
    tab.expect_state("Paused")
    assert tab.workbench.trainer.run.batch == 3
    keyboard.press("Space")  # Step still has the focus, from the mouse
    tab.wait_until(lambda: tab.workbench.status.batch > 5)
    keyboard.press("Space")
    tab.expect_state("Paused")

    keyboard.press("Tab")
    keyboard.press("Tab")
    expect(tab.button("Stop")).to_be_focused()
    keyboard.press("Space")
    tab.expect_state("Stopped")


def test_the_speed_slider_and_the_experiment_menu(open_dashboard):
    tab = open_dashboard("spiral")
    slider = tab.page.get_by_role("slider", name="Speed")
    slider.press("Home")
    tab.wait_until(lambda: tab.workbench.trainer.speed == 1)
    slider.press("End")
    tab.wait_until(lambda: tab.workbench.trainer.speed is None)
    expect(slider).to_have_attribute("aria-valuetext", "max")

    tab.page.get_by_role("combobox", name="Experiment").select_option("penguins")
    penguins = gr.Experiment.load("penguins")
    expect(slider).to_have_attribute("aria-valuetext", f"{penguins.speed:g}/s")
    expect(tab.page.get_by_text(penguins.description)).to_be_visible()
    assert tab.workbench.status.run.name == penguins.title


def test_divergence_pauses_and_says_what_to_try(open_dashboard):
    tab = open_dashboard(own_trainer(lr=1e6))
    tab.button("Play").click()
    expect(tab.page.get_by_role("alert").filter(has_text="Training diverged")).to_contain_text("lower learning rate")
    tab.expect_state("Paused")
    assert np.isfinite(tab.workbench.status.history["loss"]).all()


def test_a_failure_is_shown_and_users_words_stay_text(open_dashboard):
    markup = "<img src=x onerror=console.error(1)>"
    trainer = own_trainer(name=markup, metrics={markup: lambda outputs, labels: outputs.mean()})

    def fail(run):
        raise RuntimeError(markup)

    trainer.run.on("epoch", fail)
    tab = open_dashboard(trainer)
    tab.page.get_by_role("combobox", name="Series").last.select_option(label=markup)
    tab.button("Play").click()
    tab.expect_state("Failed")
    expect(tab.page.get_by_role("alert").filter(has_text="The run failed")).to_contain_text(markup)
    expect(tab.page.get_by_role("combobox", name="Experiment")).to_contain_text(markup)
    expect(tab.page.locator("img[src=x]")).to_have_count(0)
    tab.button("Reset").click()
    tab.expect_state("Ready")
