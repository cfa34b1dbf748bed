"""The report on paper, and its plots in a renderer that is no browser."""

import io
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from pypdf import PdfReader

import retrim

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
# Chromium also brings the Cairo library.
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
NAMES = [f"controller_server_FollowPath_critic_{word}_weight" for word in "abcdefghijklmn"]


@pytest.fixture
def study(tmp_path: Path) -> retrim.Study:
    parameters = {name: {"start": 0.2092, "range": (0.1, 0.5)} for name in NAMES}
    study = retrim.Study(tmp_path, parameters=parameters, seed=1, tuner={"method": "random"})
    study.run(lambda trial: retrim.Outcome(trial[NAMES[0]] > 0.3, score=trial.seed, note="went wide " * 4), 8)
    return study


def test_a_printed_report_holds_every_value(study: retrim.Study) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        page.set_content(study.report().html)
        pages = PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
    text = "\n".join(page.extract_text() for page in pages)
    printed = set(re.findall(r"[\d.]+", text.split("Every trial")[-1]))
    assert {str(value) for trial in study.trials for value in trial.parameters.values()} <= printed
    assert "more plots are folded away" in text


def test_table_labels_wrap_only_between_words(tmp_path: Path) -> None:
    names = ["overshoot", "maximum_lateral_deviation_from_the_planned_path_left"]
    tables = "".join(f'[measurements.{name}]\nunit = "rad"\n' for name in names)
    (tmp_path / "retrim.toml").write_text(f"[parameters.gain]\nstart = 0.5\nrange = [0.0, 1.0]\n{tables}")
    for arguments in [["ask"], ["tell", "1", "success", *(f"{name}=0.3252" for name in names)], ["report"]]:
        subprocess.run(["retrim", *arguments], cwd=tmp_path, check=True)
    count_lines_per_word = """cells => cells.flatMap(cell => [...cell.childNodes]).filter(node => node.data)
        .flatMap(node => [...node.data.matchAll(/[a-z]+/g)].map(({ 0: word, index }) => {
            const range = new Range();
            range.setStart(node, index);
            range.setEnd(node, index + word.length);
            return range.getClientRects().length;
        }))"""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        page.set_content((tmp_path / "report.html").read_text())
        for width in [360, 1100]:
            page.set_viewport_size({"width": width, "height": 800})
            assert page.locator(".answer td:first-child").evaluate_all(count_lines_per_word) == [1] * 9
            assert page.locator(".answer .table").evaluate("table => table.scrollWidth <= table.clientWidth")


def test_saved_plots_are_light_and_legible_and_leave_no_stale_ones(
    study: retrim.Study, tmp_path: Path
) -> None:
    import cairosvg
    from PIL import Image

    plots = tmp_path / "plots"
    subprocess.run(["retrim", "report", "--plots", plots], cwd=tmp_path, check=True)
    [importance] = plots.glob("*-which-parameters-matter.svg")
    assert all(f"{name[-8:]}<" in importance.read_text() for name in NAMES)
    for plot in [importance, *sorted(plots.glob("*.svg"))[:3]]:
        pixels = np.asarray(
            Image.open(io.BytesIO(cairosvg.svg2png(url=str(plot)))).convert("RGBA"), dtype=int
        )
        assert pixels[..., 3].min() == 255 and 0.5 < (pixels[..., :3].min(axis=2) > 240).mean() < 0.99
    assert (np.ptp(pixels[..., :3], axis=2) > 100).any(), "the markers keep their colours"

    earlier_plots = set(plots.glob("*.svg"))
    user_files = {shutil.copy(importance, plots / "99-copy.svg"), plots / "98-mine.svg"}
    (plots / "98-mine.svg").write_text("<svg/>")
    # A study without trials draws none of the earlier plots.
    empty_directory = tmp_path / "empty"
    empty_directory.mkdir()
    (empty_directory / "retrim.toml").write_text("[parameters.gain]\nstart = 0.5\nrange = [0.0, 1.0]\n")
    subprocess.run(["retrim", "report", "--plots", plots], cwd=empty_directory, check=True)
    assert set(plots.glob("*.svg")) & (earlier_plots | user_files) == user_files
