"""The operator's page in headless Chromium, on loopback."""

import json
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Browser, Locator, Page, Route, expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
expect.set_options(timeout=60_000)

MARKUP = "<img src=x onerror='document.title=1'>"
STUDY = f"""
seed = 4
budget = 6
situations = ["{MARKUP}"]

[parameters.speed]
file = "robot.yaml"
at = "drive.speed"
range = [0.1, 1.0]

[parameters."<b>gain</b>"]
start = 4
range = [1, 9]

[outcomes]
"<i>fell</i>" = "crash"
"""

Server = subprocess.Popen[str]
Serve = Callable[..., tuple[Server, str]]


def new_study(folder: Path) -> Path:
    folder.mkdir()
    (folder / "retrim.toml").write_text(STUDY)
    (folder / "robot.yaml").write_text("drive:\n  speed: 0.6  # m/s\n")
    return folder


def retrim(folder: Path, *words: str) -> Any:
    done = subprocess.run(
        ["retrim", *words, "--json"], cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True
    )
    return json.loads(done.stdout)


def history(folder: Path) -> list[dict[str, Any]]:
    """The trials without their ids, times and operators."""
    trials = retrim(folder, "history")
    for trial in trials:
        del trial["id"], trial["asked"], trial["files"], trial["operator"]
        trial["corrections"] = [earlier["outcome"] for earlier in trial["corrections"]]
    return trials


def wait_for_trial(page: Page, number: int) -> None:
    expect(page.locator("h1")).to_contain_text(f"Trial {number} ")
    expect(page.get_by_role("button", name="success")).to_be_enabled()


def tap(page: Page, name: str) -> None:
    page.get_by_role("button", name=name, exact=True).click()


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def phone(browser: Browser) -> Iterator[Page]:
    page = browser.new_page(viewport={"width": 360, "height": 700}, has_touch=True, is_mobile=True)
    errors: list[Exception] = []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


@pytest.fixture
def serve() -> Iterator[Serve]:
    servers: list[Server] = []

    def start(folder: Path, *options: str, port: int = 0) -> tuple[Server, str]:
        words = ["retrim", "serve", "--port", str(port), *options]
        server = subprocess.Popen(words, cwd=folder, stdout=subprocess.PIPE, text=True)
        servers.append(server)
        assert server.stdout
        return server, server.stdout.readline().strip()

    yield start
    for server in servers:
        server.kill()
        server.communicate()


def test_a_study_by_hand_ends_as_on_the_command_line(tmp_path: Path, phone: Page, serve: Serve) -> None:
    folder = new_study(tmp_path / "page")
    server, link = serve(folder)
    phone.goto(link)

    wait_for_trial(phone, 1)
    phone.locator("#entry").get_by_label("Score").fill("2.5")
    phone.locator("#entry").get_by_label("Note").fill(MARKUP)
    tap(phone, "<i>fell</i>")

    wait_for_trial(phone, 2)
    tap(phone, "success")
    wait_for_trial(phone, 3)
    tap(phone, "Undo")
    wait_for_trial(phone, 2)
    phone.keyboard.press("t")

    wait_for_trial(phone, 3)
    phone.reload()
    wait_for_trial(phone, 3)
    phone.get_by_role("button", name="success").dblclick()

    wait_for_trial(phone, 4)
    phone.locator("#entry").get_by_label("Note").fill("flat battery")
    server.kill()
    server.wait()
    expect(phone.locator("#offline")).to_be_visible()
    serve(folder, port=urlsplit(link).port)
    expect(phone.locator("#offline")).to_be_hidden()
    tap(phone, "void")

    for number in [5, 6, 7]:
        wait_for_trial(phone, number)
        tap(phone, "failure")
    expect(phone.locator("h1")).to_have_text("The budget is spent")
    tap(phone, "Amend trial 6")
    phone.get_by_role("dialog").get_by_label("Outcome").select_option("success")
    tap(phone, "Save")
    expect(phone.get_by_role("dialog")).to_be_hidden()

    tap(phone, "Verify it")
    phone.get_by_role("spinbutton").fill("2")
    tap(phone, "Begin")
    for number in [8, 9]:
        wait_for_trial(phone, number)
        tap(phone, "success")
    expect(phone.locator("#now")).to_contain_text("2 of 2 succeeded")

    typed = new_study(tmp_path / "typed")
    for step in [
        ["ask"], ["tell", "1", "<i>fell</i>", "--score", "2.5", "--note", MARKUP],
        ["ask"], ["tell", "2", "success"], ["tell", "2", "timeout", "--amend"],
        ["ask"], ["tell", "3", "success"],
        ["ask"], ["tell", "4", "void", "--note", "flat battery"],
        ["ask"], ["tell", "5", "failure"],
        ["ask"], ["tell", "6", "failure"],
        ["ask"], ["tell", "7", "failure"], ["tell", "6", "success", "--amend"],
        ["verify", "-n", "2"],
        ["ask"], ["tell", "8", "success"],
        ["ask"], ["tell", "9", "success"],
    ]:  # fmt: skip
        retrim(typed, *step)
    assert history(folder) == history(typed)

    tap(phone, "Show all 9")
    for path in ["", "report"]:
        if path:
            phone.goto(link + path)
        expect(phone.locator("#history, .trials")).to_contain_text(MARKUP)
        expect(phone.locator("#now, .trials")).to_contain_text("<b>gain</b>")
        expect(phone.locator("img")).to_have_count(0)
        assert phone.evaluate("document.documentElement.scrollWidth") <= 360


def test_two_browsers_and_the_command_line_agree(
    tmp_path: Path, browser: Browser, phone: Page, serve: Serve
) -> None:
    folder = new_study(tmp_path / "page")
    _, link = serve(folder, "--network", "127.0.0.1")
    laptop = browser.new_page()
    for page in [phone, laptop]:
        page.goto(link)
        wait_for_trial(page, 1)

    retrim(folder, "tell", "1", "crash")
    tap(phone, "OK")
    wait_for_trial(phone, 2)
    # Two touches in one instant, which no browser reports as a double click.
    phone.get_by_role("button", name="crash").evaluate("button => { button.click(); button.click(); }")
    expect(laptop.locator("h1")).to_contain_text("Trial 3 ")
    trials = history(folder)
    assert [trial["outcome"] for trial in trials] == ["crash", "crash", None]

    changed = [
        value for name, value in trials[2]["parameters"].items() if value != trials[1]["parameters"][name]
    ]
    assert [float(text) for text in laptop.locator(".changed b").all_inner_texts()] == changed
    with laptop.expect_download() as download:
        laptop.get_by_role("link", name="robot.yaml").click()
    assert download.value.suggested_filename == "robot.yaml"
    assert (
        download.value.path().read_text() == f"drive:\n  speed: {trials[2]['parameters']['speed']}  # m/s\n"
    )

    laptop.goto(link.partition("?")[0])
    expect(laptop.locator("body")).to_contain_text("Scan the code")
    laptop.close()


def two_tabs(browser: Browser, phone: Page, link: str) -> Page:
    laptop = browser.new_page()
    for page in [phone, laptop]:
        page.goto(link)
        wait_for_trial(page, 1)
    return laptop


def outcomes(folder: Path) -> list[str | None]:
    return [trial["outcome"] for trial in history(folder)]


def test_a_second_operator_is_told_and_keeps_their_trial(
    tmp_path: Path, browser: Browser, phone: Page, serve: Serve
) -> None:
    folder = new_study(tmp_path / "page")
    laptop = two_tabs(browser, phone, serve(folder)[1])
    laptop.locator("#entry").get_by_label("Note").fill("half a no")
    tap(phone, "crash")
    expect(laptop.locator("#elsewhere")).to_contain_text("Trial 1 was recorded or changed elsewhere")
    expect(laptop.get_by_role("button", name="crash", exact=True)).to_be_disabled()
    expect(laptop.locator("#elsewhere")).to_contain_text("half a no")
    expect(laptop.get_by_role("button", name="Undo")).to_have_count(0)
    tap(laptop, "OK")
    wait_for_trial(laptop, 2)
    second = history(folder)[1]

    tap(phone, "Undo")
    wait_for_trial(phone, 1)
    tap(phone, "success")
    wait_for_trial(phone, 2)
    assert history(folder)[1] == second
    expect(laptop.locator("#elsewhere")).to_be_hidden()

    tap(laptop, "A trial for another robot")
    wait_for_trial(laptop, 3)
    tap(laptop, "timeout")
    wait_for_trial(laptop, 4)
    tap(phone, "failure")
    wait_for_trial(phone, 5)
    assert outcomes(folder) == ["success", "failure", "timeout", None, None]
    laptop.close()


def test_stray_typing_and_a_lost_reply_record_nothing_more(tmp_path: Path, phone: Page, serve: Serve) -> None:
    folder = new_study(tmp_path / "page")
    server, link = serve(folder)
    phone.goto(link)
    wait_for_trial(phone, 1)
    phone.keyboard.type("fell at the first corner")
    expect(phone.locator("#entry").get_by_label("Note")).to_have_value("fell at the first corner")

    def lose_the_reply(route: Route) -> None:
        route.fetch()
        route.abort()

    phone.route("**/act?*", lose_the_reply, times=1)
    tap(phone, "crash")
    wait_for_trial(phone, 2)
    expect(phone.locator("#problem")).to_be_hidden()
    assert outcomes(folder) == ["crash", None]

    server.send_signal(signal.SIGSTOP)
    expect(phone.locator("#offline")).to_contain_text("slow to answer")
    server.kill()
    expect(phone.locator("#offline")).to_contain_text("retrim serve")


def test_measurements_and_a_trace_are_entered_and_amended(tmp_path: Path, phone: Page, serve: Serve) -> None:
    folder = new_study(tmp_path / "page")
    tables = '[measurements.miss]\nunit = "m"\n[measurements.peak]\nfrom = "height"\ntake = "max"\n'
    (folder / "retrim.toml").write_text(STUDY + tables)
    (folder / "trace.csv").write_text("time,height\n0,1\n1,2.5\n")
    phone.goto(serve(folder)[1])
    wait_for_trial(phone, 1)
    phone.locator("#entry").get_by_label("miss (m)").fill("0,02")
    phone.locator("#entry").get_by_label("Change the sign").click()
    phone.locator("#entry").get_by_label("Trace").set_input_files(folder / "trace.csv")
    tap(phone, "<i>fell</i>")
    wait_for_trial(phone, 2)
    assert history(folder)[0]["measurements"] == {"miss": -0.02, "peak": 2.5}
    expect(phone.get_by_text("From the trace of trial 1: peak = 2.5.")).to_be_visible()

    (folder / "retrim.toml").write_text(STUDY.replace("<i>fell</i>", "toppled") + tables)
    expect(phone.get_by_role("button", name="toppled")).to_be_visible()
    tap(phone, "Amend trial 1")
    phone.get_by_role("dialog").get_by_label("miss (m)").fill("")
    tap(phone, "Save")
    expect(phone.get_by_role("dialog")).to_be_hidden()
    assert (history(folder)[0]["kind"], history(folder)[0]["measurements"]) == ("crash", {"peak": 2.5})


LIMITS = """
[measurements.miss]
max = 2.0
[measurements.peak]
from = "height"
take = "max"
max = 2.0
"""


def edit_study(directory: Path, old: str, new: str) -> None:
    path = directory / "retrim.toml"
    path.write_text(path.read_text().replace(old, new))


def upload_trace(form: Locator, text: str) -> None:
    form.get_by_label("Trace").set_input_files({"name": "run.csv", "mimeType": "", "buffer": text.encode()})


def test_second_robot_keeps_its_own_trials(
    tmp_path: Path, browser: Browser, phone: Page, serve: Serve
) -> None:
    directory = new_study(tmp_path / "page")
    edit_study(directory, "budget = 6", "budget = 3")
    link = serve(directory)[1]
    laptop = two_tabs(browser, phone, link)
    for _ in range(2):
        with phone.expect_response("**/act?*"):
            tap(phone, "A trial for another robot")
        expect(phone.locator("h1")).to_be_in_viewport()
        wait_for_trial(phone, 2)
    phone.goto(link)
    wait_for_trial(phone, 2)
    assert retrim(directory, "ask", "--robot", "2")["trial"] == 2

    tap(phone, "failure")
    wait_for_trial(phone, 3)
    tap(phone, "crash")
    expect(phone.locator("h1")).to_have_text("The budget is spent")
    expect(phone.locator("#entry")).to_be_hidden()
    tap(laptop, "timeout")
    expect(phone.locator("#history")).to_contain_text("timeout")
    tap(phone, "Undo")
    wait_for_trial(phone, 3)
    assert [(trial["robot"], trial["outcome"]) for trial in history(directory)] == [
        ("1", "timeout"),
        ("2", "failure"),
        ("2", None),
    ]

    visitor = browser.new_page()
    visitor.goto(link)
    expect(visitor.locator("h1")).to_have_text("Which robot are you at?")
    tap(visitor, "Robot 2: trial 3")
    wait_for_trial(visitor, 3)
    visitor.close()
    laptop.close()


def test_reload_keeps_the_operator_and_the_typed_fields(tmp_path: Path, phone: Page, serve: Serve) -> None:
    directory = new_study(tmp_path / "page")
    phone.goto(serve(directory)[1])
    entry = phone.locator("#entry")
    wait_for_trial(phone, 1)
    entry.get_by_label("Score").fill("1,250")
    entry.get_by_label("Note").fill("loose wheel")
    phone.reload()
    expect(entry.get_by_label("Note")).to_have_value("loose wheel")
    tap(phone, "crash")
    wait_for_trial(phone, 2)
    phone.reload()
    tap(phone, "Undo")
    wait_for_trial(phone, 1)
    assert outcomes(directory) == [None]
    expect(entry.get_by_label("Score")).to_have_value("1.25")

    retrim(directory, "tell", "1", "timeout")
    expect(phone.locator("#elsewhere")).to_contain_text("score = 1.25, loose wheel")
    expect(entry.get_by_label("Score")).to_have_value("")
    tap(phone, "Add it to that trial")
    tap(phone, "Save")
    wait_for_trial(phone, 2)
    tap(phone, "failure")
    wait_for_trial(phone, 3)
    assert [(trial["outcome"], trial["score"], trial["note"]) for trial in history(directory)[:2]] == [
        ("timeout", 1.25, "loose wheel"),
        ("failure", None, None),
    ]


def test_trace_survives_undo_and_can_be_replaced_or_removed(
    tmp_path: Path, phone: Page, serve: Serve
) -> None:
    directory = new_study(tmp_path / "page")
    (directory / "retrim.toml").write_text(STUDY + LIMITS)
    phone.goto(serve(directory)[1])
    entry, dialog = phone.locator("#entry"), phone.get_by_role("dialog")
    wait_for_trial(phone, 1)
    entry.get_by_label("miss").fill("1")
    upload_trace(entry, "time,height\n0,1\n1,2.5\n")
    tap(phone, "crash")
    tap(phone, "Undo")
    wait_for_trial(phone, 1)
    tap(phone, "success")
    expect(phone.get_by_role("alert").filter(has_text="peak is past its limit")).to_be_in_viewport()
    expect(phone.locator("#last .tag")).to_have_text("past a limit")

    tap(phone, "Amend trial 1")
    upload_trace(dialog, "time,height\n0,1\n1,1.5\n")
    tap(phone, "Save")
    expect(phone.locator("#last .tag")).to_have_text("success")
    assert history(directory)[0]["measurements"] == {"miss": 1.0, "peak": 1.5}

    for number, removes_file, outcome in [(2, True, "failure"), (3, False, "void")]:
        wait_for_trial(phone, number)
        upload_trace(entry, "time,width\n0,1\n")
        tap(phone, "success")
        expect(phone.locator("#problem")).to_be_in_viewport()
        if removes_file:
            entry.get_by_label("Remove the file").click()
        tap(phone, outcome)
    wait_for_trial(phone, 4)
    assert outcomes(directory) == ["success", "failure", "void", None]


def test_verification_on_two_robots_ends_with_its_result(
    tmp_path: Path, browser: Browser, phone: Page, serve: Serve
) -> None:
    directory = new_study(tmp_path / "page")
    for step in [
        ["ask"],
        ["tell", "1", "success"],
        ["verify", "-n", "2"],
        ["ask", "--robot", "left"],
    ]:
        retrim(directory, *step)
    link, laptop = serve(directory)[1], browser.new_page()
    laptop.goto(f"{link}?robot=left")
    phone.goto(f"{link}?robot=1")
    wait_for_trial(phone, 3)
    expect(laptop.locator("#now")).to_contain_text("recommendation, 1 of 2")
    expect(phone.locator("#now")).to_contain_text("recommendation, 2 of 2")
    tap(phone, "success")
    expect(phone.locator("h1")).to_have_text("The verification waits for another robot")
    tap(laptop, "success")
    for page in [laptop, phone]:
        expect(page.locator("#now")).to_contain_text("2 of 2 succeeded")
    assert outcomes(directory) == ["success"] * 3
    laptop.close()


def test_draft_of_a_trial_recorded_elsewhere_is_kept_until_saved(
    tmp_path: Path, phone: Page, serve: Serve
) -> None:
    directory = new_study(tmp_path / "page")
    phone.goto(serve(directory)[1])
    score, notice = phone.locator("#entry").get_by_label("Score"), phone.locator("#elsewhere")
    wait_for_trial(phone, 1)
    score.fill("7,2")
    retrim(directory, "tell", "1", "timeout")
    expect(notice).to_contain_text("score = 7,2")
    phone.keyboard.type("55")
    assert score.input_value() == ""

    tap(phone, "Add it to that trial")
    tap(phone, "Cancel")
    phone.reload()
    expect(notice).to_contain_text("score = 7,2")
    tap(phone, "Add it to that trial")
    tap(phone, "Save")
    wait_for_trial(phone, 2)
    expect(notice).to_be_hidden()
    assert [trial["score"] for trial in history(directory)] == [7.2, None]


def test_trace_cleared_by_a_reload_must_be_chosen_again_or_removed(
    tmp_path: Path, phone: Page, serve: Serve
) -> None:
    directory = new_study(tmp_path / "page")
    (directory / "retrim.toml").write_text(STUDY + LIMITS)
    phone.goto(serve(directory)[1])
    entry = phone.locator("#entry")
    wait_for_trial(phone, 1)
    upload_trace(entry, "time,height\n0,1\n1,2.5\n")
    phone.reload()
    entry.get_by_label("miss").fill("1")
    phone.reload()
    tap(phone, "success")
    expect(phone.locator("#problem")).to_contain_text("run.csv is no longer selected")
    upload_trace(entry, "time,height\n0,1\n1,2.5\n")
    tap(phone, "crash")
    wait_for_trial(phone, 2)
    assert history(directory)[0]["measurements"] == {"miss": 1.0, "peak": 2.5}

    upload_trace(entry, "time,height\n0,1\n1,2.5\n")
    phone.reload()
    tap(phone, "Remove the file")
    tap(phone, "failure")
    wait_for_trial(phone, 3)
    assert outcomes(directory) == ["crash", "failure", None]


def test_starting_a_verification_leaves_its_cancellation_closed(
    tmp_path: Path, phone: Page, serve: Serve
) -> None:
    directory = new_study(tmp_path / "page")
    phone.goto(serve(directory)[1])
    tap(phone, "success")
    wait_for_trial(phone, 2)
    phone.get_by_text("Verify the recommendation").click()
    tap(phone, "Begin")
    expect(phone.locator("#verify")).to_contain_text("Give up the verification")
    assert not phone.get_by_text("Yes, give it up").is_visible()


def test_phone_layout_and_a_range_narrowed_past_the_start(tmp_path: Path, phone: Page, serve: Serve) -> None:
    directory = new_study(tmp_path / "page")
    phone.set_viewport_size({"width": 360, "height": 480})
    phone.goto(serve(directory)[1])
    wait_for_trial(phone, 1)
    expect(phone.locator("[data-outcome]").first).to_have_text("<i>fell</i>")
    edit_study(directory, "[0.1, 1.0]", "[0.1, 0.4]")
    expect(phone.locator("h1")).to_have_text("Do not run trial 1")
    tap(phone, "void")
    wait_for_trial(phone, 2)
    assert history(directory)[1]["parameters"]["speed"] == 0.4

    for target in [phone.locator("h1"), phone.locator("#history .situation").first]:
        target.scroll_into_view_if_needed()
        expect(phone.get_by_role("button", name="Undo")).to_be_in_viewport(ratio=1)
    expect(phone.locator("#history .situation").first).to_have_text(MARKUP)
