"""End-to-end test, from an empty window to a PDF report."""

from pypdf import PdfReader


def test_new_case_add_train_explore_identify_and_export(gui, sheet, set_dialog_path, tmp_path):
    gui.click_button("New case")
    gui.type_text("Name", "Harbour")
    gui.type_text("Case number", "27/114")
    gui.type_text("Location", str(tmp_path))
    gui.click_button("Create")
    assert "Drop recordings here" in gui.get_visible_text()

    set_dialog_path(sheet)
    gui.click_button("Add a sheet")
    assert "64 reference files, 24 background files, 3 questioned files" in gui.get_visible_text()
    gui.click_button("Add")
    assert len(gui.get_rows("Table of recordings")) == 91

    gui.click_button("Models")
    gui.select_option("Recipe", "Supervector and PLDA")
    gui.click_button("Parameters")
    gui.type_text("UBM components", "4")
    gui.train_without_rooms()
    assert gui.get_rows("Saved models")[0][:3] == [
        "device-gsv-plda",
        "device",
        "Supervector and PLDA; UBM components 4",
    ]

    gui.click_button("Explore")
    assert "PLDA space: 16 held-out segments" in gui.get_visible_text()

    gui.click_button("Findings")
    assert gui.get_rows("List of findings")[0][:2] == ["q-a.wav", "Supports phone A"]
    sentence = gui.find_widget("Finding").text()
    assert "support for device phone A" in sentence

    gui.click_button("Report")
    assert gui.find_widget("Preview").pages
    report = set_dialog_path(tmp_path / "report.pdf")
    gui.click_button("Export the PDF")
    text = "".join("".join(page.extract_text().split()) for page in PdfReader(report).pages)
    assert "".join(sentence.split()) in text
    assert "27/114" in text
