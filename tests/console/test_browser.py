"""The console in a real browser, on a real daemon."""

import csv
import io

import pytest
from playwright.sync_api import expect, sync_playwright

from faceocc_stream.demo import stage
from faceocc_stream.net.ports import free_port
from faceocc_stream.net.tokens import read_token, rotate_token
from harness.media import photo_counts, run, save
from harness.needs import need
from harness.servers import PATIENCE_S, Daemon

NAME = '<img src=x onerror=alert(1)> "Zoë" O\'Hara &amp;'
CAMERA = "</h2><script>alert('door')</script>"
QUIET = "background-networking", "component-update", "sync", "quic", "gpu"
expect.set_options(timeout=1000 * PATIENCE_S)


@pytest.fixture(scope="module")
def browser():
    program = need("chromium", "apt install chromium")
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{feature}" for feature in QUIET)]
        with playwright.chromium.launch(executable_path=program, args=flags) as browser:
            yield browser


@pytest.fixture(scope="module")
def daemon(browser, models, orl, tmp_path_factory):
    """One person keeps passing one camera, and another camera is down."""
    folder = tmp_path_factory.mktemp("browser")
    stage.write_gallery(folder / "people", {NAME: orl[5][1:3]})
    stage.record(folder / "door.mp4", stage.walk(orl[5][:1]))
    assert run("enroll", "--data", folder / "data", folder / "people").exit_code == 0
    cameras = {
        CAMERA: {"url": folder / "door.mp4", "loop": True},
        "yard": f"rtsp://me:s3cret@127.0.0.1:{free_port()}/a",
    }
    with Daemon(folder, cameras) as daemon:
        daemon.url = f"http://127.0.0.1:{daemon.http_port}/"
        yield daemon


@pytest.fixture
def page(browser, daemon):
    """Signed in. A test fails if a script fails, markup is obeyed, or anything is loaded from elsewhere."""
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(1000 * PATIENCE_S)
        page.requested = []
        page.on("request", lambda request: page.requested.append(request.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.goto(f"{daemon.url}#token={read_token(daemon.data, 'admin')}")
        yield page
        assert not faults
        assert all(url.startswith((daemon.url, "blob:", "data:")) for url in page.requested)


def go(page, name):
    page.get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)


def loaded(image):
    expect(image).not_to_have_js_property("naturalWidth", 0)


def test_cameras_tracks_and_events_show_names_as_text(page):
    expect(page.locator(".camera h2")).to_have_text([CAMERA, "yard"])
    expect(page.locator(".camera .reason").last).to_contain_text("connection refused")
    assert "token" not in page.url
    assert "s3cret" not in page.content()
    loaded(page.locator(".frame").first)
    assert page.wait_for_selector(".box.good").text_content() == NAME

    go(page, "Tracks")
    card = page.locator(".track.good").last
    expect(card.locator("h2")).to_have_text(NAME)
    expect(card.locator(".reason")).to_contain_text("of the face seen")
    for kind in ("patch", "mask", "canvas", "recovery"):
        loaded(card.get_by_alt_text(kind))
    card.get_by_role("button", name="Enrol").click()
    expect(page.locator("dialog").get_by_label("Name")).to_have_value(NAME)
    page.get_by_role("button", name="Cancel").click()

    go(page, "Events")
    page.get_by_label("Person").fill(NAME)
    page.get_by_label("Person").press("Enter")
    expect(page.get_by_text("Camera down")).to_have_count(0)
    names = page.locator("td.who")
    expect(names.first).to_have_text(NAME)
    page.requested.clear()
    expect(names.nth(names.count())).to_have_text(NAME)  # one more arrives by itself
    assert not any("/api/scene" in url for url in page.requested)
    assert page.locator("tbody img").count() == 0  # no snapshots unless asked for
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    rows = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
    assert {(row["person"], row["camera"]) for row in rows} == {(NAME, CAMERA)}
    page.get_by_role("combobox", name="Camera", exact=True).select_option("yard")
    expect(page.get_by_text("No events")).to_be_visible()


def test_people_are_added_renamed_pruned_and_forgotten(tmp_path, daemon, page, orl):
    go(page, "People")
    files = {"good.png": orl[30][0], "wall.png": stage.backdrop(), "other.png": orl[5][4]}
    contents = {name: list(save(tmp_path / name, picture).read_bytes()) for name, picture in files.items()}
    dropped = page.evaluate_handle(
        """files => {
          const transfer = new DataTransfer();
          for (const name in files) transfer.items.add(new File([new Uint8Array(files[name])], name));
          return transfer;
        }""",
        contents,
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    dialog = page.locator("dialog")
    dialog.get_by_label("Name").fill("Cy")
    dialog.get_by_role("button", name="Enrol").click()
    expect(page.locator(".results .pill")).to_have_text(["Added", "Refused", "Refused"])
    expect(page.locator(".results .why")).to_contain_text(["No face found", f"It shows {NAME}"])

    page.get_by_role("button", name="Enrol anyway").click()
    card = page.locator(".person", has_text="Cy")
    expect(card.locator("img")).to_have_count(2)
    loaded(card.locator("img").last)
    card.get_by_role("button", name="Remove photo").last.click()
    dialog.get_by_role("button", name="Remove").click()
    expect(card.locator("img")).to_have_count(1)

    card.get_by_role("button", name="Rename").click()
    dialog.get_by_label("Name").fill(NAME)
    dialog.get_by_role("button", name="Rename").click()
    expect(dialog.get_by_role("alert")).to_contain_text("already enrolled")
    dialog.get_by_label("Name").fill("Cy <b>'B'</b>")
    dialog.get_by_role("button", name="Rename").click()
    expect(card.locator("h2")).to_have_text("Cy <b>'B'</b>")
    assert photo_counts(daemon.data) == {NAME: 2, "Cy <b>'B'</b>": 1}

    card.get_by_role("button", name="Forget").click()
    dialog.get_by_role("button", name="Forget").click()
    expect(page.locator(".person h2")).to_have_text([NAME])
    assert photo_counts(daemon.data) == {NAME: 2}


def test_a_read_only_visitor_on_a_phone(daemon, page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Token").fill(read_token(daemon.data, "read"))
    page.get_by_label("Token").press("Enter")
    for name, content in (("Cameras", ".camera"), ("Tracks", ".track"), ("Events", "td"), ("People", ".person")):
        go(page, name)
        expect(page.locator(content).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator("main button:visible, main input[type=file]").count() == 0

    rotate_token(daemon.data, "read")
    expect(page.get_by_text("That token is wrong")).to_be_visible()
    assert page.locator(".person").count() == 0
