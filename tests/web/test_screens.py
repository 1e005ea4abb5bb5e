"""A workspace's screens in a browser, on a real `run` on loopback."""

import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from noneof import Workspace
from tests.samples import MARKUP, write_pdf
from tests.tiny import LABELS, TEXTS
from tests.web.browsing import KEY, Service, check_screen, go, press
from tests.web.serving import serving
from tests.workspace.streams import draw, on_texts, on_vectors

ROOT = Path(__file__).parents[2]
PAGE = (
    f"<html><script>document.title = 'ran'</script><img src='http://127.0.0.1:9/'>{'%% ## ' * 30}"
)


@pytest.fixture(scope="module")
def running(detector, tmp_path_factory):
    folder = tmp_path_factory.mktemp("screens")
    workspace = on_texts(folder / "w", detector, audit=0.3)
    items = workspace.add([f"{text} today" for text in TEXTS[::2]])
    workspace.answer({i.id: own for i, own in zip(items, LABELS[::2], strict=True) if i.pending})
    workspace.use_version(1)
    with serving(folder / "w", env=os.environ | {"NONEOF_API_KEY": KEY}, command="run") as (
        _,
        port,
    ):
        yield workspace, f"http://127.0.0.1:{port}/"


@pytest.fixture
def page(running, browser):
    page, asked, faults = browser.new_page(), [], []
    page.on("request", lambda request: asked.append(request.url.removeprefix("blob:")))
    page.on("pageerror", lambda error: faults.append(error))
    page.goto(f"{running[1]}#try")
    page.get_by_label("API key").click()
    page.keyboard.type(f"{KEY}\n")
    expect(page.get_by_text("Known classes")).to_be_visible()
    page.reload()
    expect(page.get_by_text("Known classes")).to_be_visible()
    yield page
    assert ([url for url in asked if not url.startswith(running[1])], faults) == ([], [])


def test_an_answer_moves_a_file_and_can_be_found_explained_and_changed(running, page, tmp_path):
    workspace, _ = running
    (file := tmp_path / "odd.html").write_text(PAGE)
    (item,) = workspace.add([file])
    page.get_by_label("Your name").press_sequentially("the clerk")
    go(page, "Review")
    expect(page.locator(".text")).to_contain_text("%% ##")
    with page.expect_response("**/page/original*") as original:
        page.get_by_role("button", name="Original").click()
    headers = original.value.headers
    assert (headers["content-type"], headers["content-length"]) == (
        "application/octet-stream",
        str(len(PAGE)),
    )
    assert page.title() == "Review · noneof"
    check_screen(page)
    page.keyboard.type(f"/{MARKUP}")
    press(page, "Enter", "1 saved")
    expect(page.locator("h2")).to_have_text("Nothing waits for you")
    assert workspace.item(item.id).label == MARKUP

    go(page, "Items")
    page.get_by_label("Search").fill("ODD.h")
    expect(page.locator("tbody tr")).to_have_count(1)
    check_screen(page)
    page.get_by_role("button", name="odd.html").click()
    expect(page.locator("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_have_count(0)
    page.get_by_role("button", name="odd.html").click()
    expect(page.locator("dialog article")).to_contain_text("unlike the known items")
    expect(page.locator("dialog article")).to_contain_text(f"the clerk answered {MARKUP}")
    check_screen(page)
    page.keyboard.type("repa")
    press(page, "Enter", "1 saved as repair")
    assert workspace.item(item.id).path.parent.name == "repair"
    page.get_by_label("Search").fill("")
    page.get_by_label("Class").select_option("repair")
    page.get_by_label("Outcome").select_option("Spot check")
    expected = [i for i in workspace.items(200) if (i.label, i.outcome) == ("repair", "audit")]
    expect(page.locator("tbody tr")).to_have_count(len(expected))
    assert (len(expected) > 0, page.locator("b").count()) == (True, 0)


@pytest.mark.skipif(not shutil.which("nginx"), reason="nginx is not installed")
def test_the_page_works_behind_the_manuals_nginx_block(running, browser, tmp_path):
    workspace, url = running
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    temporary = " ".join(
        f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    block = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/running.md").read_text(), re.DOTALL)[1]
    block = block.replace("listen 443", f"listen 127.0.0.1:{port}").replace(
        "/etc/ssl", str(tmp_path)
    )
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {temporary} "
        f"{block.replace('http://127.0.0.1:8000/', url)} }}"
    )
    certificate = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=a -keyout office.key -out office.pem"
    )
    subprocess.run(certificate.split(), cwd=tmp_path, check=True, capture_output=True)
    (item,), page = workspace.add(["%% && " * 30]), browser.new_page(ignore_https_errors=True)
    with subprocess.Popen(["nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
        try:
            while not (tmp_path / "pid").exists():
                assert proxy.poll() is None
            page.goto(f"https://127.0.0.1:{port}/mailroom/")
            page.get_by_label("API key").fill(KEY)
            page.keyboard.press("Enter")
            expect(page.locator(".text")).to_contain_text("%% &&")
            press(page, "0", "1 saved")
            for screen in ("Items", "Overview", "Classes"):
                go(page, screen)
                expect(page.locator("table").first).to_be_visible()
        finally:
            proxy.terminate()
    assert workspace.item(item.id).answered


def test_the_overview_plots_the_status_and_resumes_learning(running, page):
    go(page, "Overview")
    status = running[0].status()
    expect(
        page.get_by_role("img", name=f"{status['items']} came, {status['filed']} filed")
    ).to_be_visible()
    expect(page.get_by_text("Learning is paused")).to_be_visible()
    check_screen(page)
    page.get_by_role("button", name="Learn now").click()
    expect(page.get_by_text("Learning is paused")).to_be_hidden(timeout=60_000)
    page.get_by_role("button", name="Use this one").last.click()
    expect(page.locator("#message")).to_have_text("Version 1 is at work.")


def test_classes_are_renamed_merged_and_retired(running, page):
    page.on("dialog", lambda question: question.accept())
    go(page, "Classes")
    for name, to in {"refund": "money", "payment": "money", "account": None}.items():
        page.get_by_role("button", name=name).click()
        page.get_by_label("A new name").fill(to or "")
        if to is None:
            check_screen(page)
        page.get_by_role("button", name="Rename" if to else "Retire").click()
        expect(page.locator("#message")).to_contain_text(f"{name} is", timeout=60_000)
    assert sorted(running[0].detector.classes) == ["delivery", "money", "repair"]
    expect(page.get_by_text("account (retired)")).to_be_visible()
    holds = page.locator("td:nth-child(2)").all_inner_texts()
    assert sum(map(int, holds)) == running[0].status()["labelled"]
    check_screen(page)


def test_a_workspace_without_labels_opens_on_its_groups(browser, tmp_path):
    workspace = Workspace.create(tmp_path / "w", data=TEXTS)
    with Service(tmp_path / "w") as service:
        page = service.open(browser, "Try it")
        page.get_by_label("Texts").fill("Knead the dough and bake it for an hour")
        page.get_by_role("button", name="Judge").click()
        expect(page.locator("article")).to_contain_text("too few answers yet")
        page.goto(service.url)
        groups = page.get_by_role("button", name="Name this group")
        expect(groups.first).to_be_visible()
        count = groups.count()
        page.get_by_role("button", name="Dismiss").last.click()
        expect(groups).to_have_count(count - 1)
        page.reload()
        expect(groups).to_have_count(count - 1)
        size = groups.first.inner_text().split()[-1]
        groups.first.click()
        expect(page.get_by_text(f"for the 8 of {size} that are ticked")).to_be_visible()
        page.get_by_label("Belongs").first.uncheck()
        page.get_by_role("button", name="Open").first.click()
        assert page.locator("dialog .text").inner_text() in TEXTS
        page.keyboard.press("Escape")
        check_screen(page)
        page.keyboard.type("orders")
        press(page, "Enter", "7 saved as orders")
        check_screen(page)
    assert len(workspace.items(label="orders")) == 7


def test_every_page_can_be_reached_and_a_cut_mended(reader, browser, tmp_path):
    workspace = Workspace.create(tmp_path / "w", detector=reader, split=True)
    assert len(workspace.add([write_pdf(tmp_path / "batch.pdf", [[t] for t in TEXTS[:7]])])) == 7
    with Service(tmp_path / "w") as service:
        page = service.open(browser)
        page.get_by_role("button", name="Cuts").click()
        for number in range(2, 8):
            page.get_by_label(f"Page {number} starts").uncheck()
        check_screen(page)
        page.get_by_role("button", name="Cut it so").click()
        expect(page.get_by_text("7 pages")).to_be_visible(timeout=30_000)
        last = page.get_by_alt_text("Page 7")
        assert last.get_attribute("src") is None
        page.get_by_role("button", name="Turn").click()
        last.scroll_into_view_if_needed()
        expect(last).to_have_js_property("naturalWidth", 1800)
        width = last.bounding_box()["width"]
        page.get_by_role("button", name="Larger").click()
        assert last.bounding_box()["width"] > 1.3 * width
        check_screen(page)
    (whole,) = workspace.pending()
    assert whole.path.name == "batch p1-7.pdf"
    first, second = workspace.cut(whole.id, [3])
    assert [item.path.name for item in (first, second)] == ["batch p1-2.pdf", "batch p3-7.pdf"]
    assert workspace.cut(second.id, [3, 5])[0] == first
    assert len(list(tmp_path.glob("w/filed/_originals/*"))) == 1 + 7 + 2


def test_no_filter_gives_away_what_a_blind_question_is_about(tmp_path):
    workspace = on_vectors(tmp_path / "w", audit=0.5)
    items = workspace.add(draw(60, 1)[0])
    audit, filed = (next(e for e in items if e.outcome == own) for own in ("audit", "filed"))
    with Service(tmp_path / "w") as service:

        def finds(item, query):
            return item.id in {e["id"] for e in service.call(f"page/items?{query}").json()["rows"]}

        telling = f"label={audit.label}", f"label={audit.label}&pending=true", "outcome=audit"
        assert not any(finds(audit, query) for query in telling)
        assert finds(audit, "outcome=review&pending=true")
        assert finds(filed, f"label={filed.label}")
        assert audit in workspace.items(label=audit.label, outcome="audit")
        workspace.answer({audit.id: audit.label})
        assert finds(audit, f"label={audit.label}&outcome=audit")
