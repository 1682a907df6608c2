from playwright.sync_api import expect

import gradiator as gr

MARKUP = "<img src=x onerror=alert(1)>"


def messy(path):
    """As a German spreadsheet saves it, with a title, gaps, a row without a target and a stray word."""
    rows = [
        f"{n + 1};{n // 2},{n % 2 * 50 + 25} ;{'NA' if n == 4 else n * 7 % 11};{('Köln', 'Bonn')[n % 2]};{n % 4};"
        + ("" if n == 9 else MARKUP if n < 30 else "groß")
        for n in range(60)
    ]
    rows[2] = rows[2].replace(";2;", ";zwei;")
    lines = ["Wohnungen 2024", "", f"id;Fläche;{MARKUP};Ort;Stock;Art", *rows[:20], ";;;;;", *rows[20:]]
    path.write_bytes("\r\n".join(lines).encode("cp1252"))
    return path


def test_from_a_messy_table_to_a_trained_model_to_a_run_file(open_dashboard, tmp_path):
    tab = open_dashboard("spiral")
    page, dialog = tab.page, tab.page.get_by_role("dialog")
    tab.button("Upload…").click()
    (ragged := tmp_path / "ragged.csv").write_text("a,b\n1,2\n3,4\n5,6,7\n")
    dialog.locator("input[type=file]").set_input_files(ragged)
    expect(dialog.get_by_role("alert")).to_contain_text("ragged.csv, line 4 has 3 cells")

    dialog.locator("input[type=file]").set_input_files(messy(tmp_path / f"{MARKUP}.csv"))
    expect(dialog.get_by_role("alert")).to_contain_text("line 6: 'zwei' in column 'Stock' is not a number")
    expect(tab.button("Start a run")).to_be_disabled()
    dialog.get_by_label("Use of Stock").select_option("Leave out")
    expect(dialog.get_by_label("What was done")).to_contain_text("Left out 1 of 60 rows, which have no 'Art': line 13.")
    dialog.get_by_label("Target", exact=True).select_option("Fläche")
    expect(dialog.get_by_label("What was done")).to_contain_text("Regression: the target 'Fläche'")
    dialog.get_by_label("Target", exact=True).select_option("Art")
    dialog.get_by_label("Test share", exact=True).select_option("10%")
    expect(dialog.get_by_role("status")).to_have_text("Samples: 41 training, 12 validation, 6 test.")
    expect(dialog.get_by_role("cell", name=MARKUP, exact=True)).to_have_count(5)
    tab.button("Start a run").click()

    expect(page.get_by_text("4 features → 2 classes")).to_be_visible()
    tab.workbench.trainer.set_speed(None)
    tab.button("Play").click()
    tab.expect_batch(300)
    tab.button("Save").click()
    with page.expect_download() as download:
        dialog.get_by_role("button", name="Download").click()
    run = gr.Run.load(download.value.path(), "numpy")
    assert (run.batch, run.name) == (300, f"{MARKUP}.csv")
    assert run.evaluate("test")["accuracy"] > 0.8
    assert run.data.decode(run.predict([["1,5", 3, "Köln"], [28, 3, "Bonn"]])).tolist() == [MARKUP, "groß"]
