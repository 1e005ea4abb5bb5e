"""Fields, tags and a manager's screens, in a browser."""

import shutil

import pytest
from playwright.sync_api import expect

from noneof import Workspace
from tests.tickets import tickets
from tests.web.browsing import READING_MS, Service, check_screen, go, press
from tests.workspace.test_fields import day, started


@pytest.fixture(scope="module")
def _made(tmp_path_factory):
    day(started(folder := tmp_path_factory.mktemp("managing") / "w"), 1)
    Workspace(folder).use_version(1)
    return folder


@pytest.fixture
def workspace(_made, tmp_path):
    return Workspace(shutil.copytree(_made, tmp_path / "w"))


@pytest.fixture
def service(workspace, tmp_path):
    with Service(tmp_path / "w") as running:
        yield running


def test_three_fields_are_answered_from_the_keyboard_alone(workspace, service, browser):
    workspace.configure(rules=[{"context": {"plan": "gold"}, "hold": True}])
    (item,) = workspace.add(tickets(1, 5)[0], context=[{"plan": "gold"}])
    page = service.open(browser)
    expect(page.locator(".input")).to_contain_text("plan is gold")
    expect(page.locator(".context")).to_have_text("plangold")
    check_screen(page)
    page.wait_for_timeout(READING_MS)
    page.keyboard.type("pho\n")
    expect(page.locator("[role=option]:has(kbd)")).to_contain_text(["None", "ca", "ca"])
    page.keyboard.press("ArrowLeft")
    page.keyboard.type("web\nlogin\n")
    expect(page.get_by_role("group", name="Fields")).to_contain_text("product: web")
    for tag in page.get_by_role("option", checked=True).all_inner_texts():
        page.keyboard.press(tag.split()[0])
    page.keyboard.type("slow\nbrand new\n")
    for key in ("ArrowLeft", "ArrowRight"):
        page.keyboard.press(key)
    check_screen(page)
    press(page, "Enter", "1 saved as web · login · slow, brand new")
    labels = workspace.item(item.id).labels
    assert labels | {"tags": set(labels["tags"])} == {
        "product": "web", "component": "login", "tags": {"slow", "brand new"},
    }  # fmt: skip


def test_a_change_keeps_the_place_in_the_list_and_a_reload_the_filters(workspace, service, browser):
    page = service.open(browser, "Items", workspace.make_key("Ada"))
    page.get_by_label("Field").select_option("component")
    page.get_by_label("Waiting").select_option("Does not wait")
    expect(more := page.get_by_role("button", name="Show more")).to_be_visible()
    held = []
    page.route("**/page/items?*outcome=filed*", lambda route: held.append(route), times=1)
    with page.expect_request("**/page/items?*outcome=filed*"):
        page.get_by_label("Outcome").select_option("Filed")
    expect(more).to_be_hidden()  # It would lengthen a list that is about to be replaced.
    while not held:
        page.wait_for_timeout(10)
    held[0].continue_()
    more.click()
    expect(rows := page.locator("tbody tr")).to_have_count(100)
    rows.nth(70).get_by_role("button").click()
    expect(page.locator("dialog article")).to_contain_text("component: Version 1 took it for")
    page.keyboard.type("kiosk")
    press(page, "Enter", "1 saved as kiosk")
    expect(rows).to_have_count(100)
    expect(rows.nth(70)).to_be_in_viewport()
    expect(rows.nth(70)).to_contain_text("Ada")
    for name in ("Field", "Waiting", "Outcome"):
        page.get_by_label(name).select_option("")
    page.get_by_label("Person").select_option("Ada")
    expect(rows).to_have_count(1)
    page.reload()
    expect(page.get_by_label("Person")).to_have_value("Ada")
    expect(rows).to_contain_text(["kiosk"])
    check_screen(page)


def test_a_risk_above_the_cap_is_explained_by_the_average(workspace, service, browser):
    item = max(
        (i for i in workspace.items(300) if i.outcome == "filed"), key=lambda i: i.verdict.risk
    )
    assert item.verdict.risk > 0.05
    page = service.open(browser, "Items")
    page.get_by_label("Search").fill(item.id)
    page.get_by_role("button", name=item.id, exact=True).click()
    expect(page.locator("dialog article")).to_contain_text("The cap of 5% is an average")


def test_a_manager_sees_what_a_cap_and_a_rule_would_do_and_hands_out_keys(
    workspace, service, browser
):
    workspace.add(tickets(7, 6)[0], context=[{"sender": "kim@example.com"}] * 7)
    page = service.open(browser, "Overview", workspace.make_key("Mo", "manager"))
    page.on("dialog", lambda question: question.accept())
    page.get_by_label("Field").select_option("tags")
    expect(page.locator(".figures").first).to_contain_text("307items came")
    for words in (
        "In the week",
        "Since the start",
        "Forecast",
        "true tags were missed",
        "by person",
    ):
        expect(page.locator("main")).to_contain_text(words)
    check_screen(page)

    go(page, "Settings")
    page.get_by_label("Cap for component").fill("1")
    page.keyboard.press("Enter")
    expect(page.get_by_text("component: Of the recent items, the new cap")).to_be_visible()
    page.get_by_role("button", name="Add a rule").click()
    page.get_by_label("Words or phrases").fill("^law(yer)?$")
    page.get_by_label("Context").fill("sender: *@example.com")
    page.locator("dialog").get_by_role("button", name="See what").click()
    expect(page.locator("dialog")).to_contain_text("regular expression")
    check_screen(page)
    page.get_by_label("Words or phrases").fill("")
    page.locator("dialog").get_by_role("button", name="See what").click()
    expect(page.locator("tbody td").nth(1)).to_have_text("7")
    assert workspace.status()["rules"] == []
    page.get_by_role("button", name="Save the changes").click()
    expect(page.locator("#message")).to_contain_text("Saved.")
    status = workspace.status()
    assert status["fields"]["component"]["max_error"] == 0.01
    assert [(e["rule"], e["hold"]) for e in status["rules"]] == [
        ("sender is *@example.com: hold", True)
    ]

    page.get_by_label("Name of a person").fill("Ada")
    page.keyboard.press("Enter")
    (theirs := browser.new_page()).goto(page.locator("code").inner_text())
    expect(theirs.locator("#person")).to_have_text("Ada, clerk")
    check_screen(page)
    page.get_by_role("button", name="Revoke the key of Ada").click()
    expect(page.locator("#message")).to_contain_text("no longer works")
    go(theirs, "Items")
    expect(theirs.locator("#message")).to_contain_text("refused")
