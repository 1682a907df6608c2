def test_ten_quick_clicks_on_step_run_exactly_ten_batches(open_dashboard):
    tab = open_dashboard("spiral")
    tab.button("Step").evaluate("button => { for (let i = 0; i < 10; i++) button.click() }")
    tab.expect_batch(10)
    tab.expect_state("Paused")
    assert tab.workbench.trainer.run.batch == 10
