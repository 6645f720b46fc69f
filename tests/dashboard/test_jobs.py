"""What a person does after a first scan, on a laptop and on a phone."""

import shutil

import pytest
from playwright.sync_api import expect

from seasoned.gate.inbox import ask_about_trigger
from seasoned.memory.releases import live_memories
from seasoned.memory.store.trigger import Trigger
from tests.dashboard.history import cite_at, later
from tests.dashboard.test_in_a_browser import go
from tests.support.history import edits, fails, lesson, ran
from tests.support.product import seed

LINT, GENERATED = "Lint before you finish.", "Never edit the generated files."
SCREENS = {
    "laptop": {"viewport": {"width": 1280, "height": 720}},
    "phone": {"viewport": {"width": 375, "height": 667}, "is_mobile": True, "has_touch": True},
}


@pytest.fixture(params=SCREENS)
def screen(request):
    return SCREENS[request.param]


@pytest.fixture
def found(history, read):
    """The lessons of a scan, best first. Their transcripts are gone."""
    chatter = [moment for number in range(30) for moment in (f"step {number}", ran("ls"))]
    for day in range(3):
        history.add(*chatter, fails("make lint", "E501 line too long"), f"lint fails, take {day}", "be brief")
    for day in range(2):
        history.add(f"translate page {day}", edits("de.po"), "those are generated", "ask me first", "push it")
    lessons = read(
        lesson("Be brief. " * 40, "be brief", worth=3),
        lesson(GENERATED, "generated", worth=4, triggers=[{"before_editing": "*.po"}]),
        lesson(LINT, "lint fails", "E501", worth=5),
        lesson("Ask before you begin.", "ask me", worth=2),
        lesson("Push at once.", "push it", worth=1, outward=True),
    )
    shutil.rmtree(history.folder)
    return lessons


def click(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()
    page.wait_for_load_state()
    page.evaluate("document.getAnimations().forEach(each => each.finish())")


def kept(scope):
    return {each.body: each for each in live_memories(scope.store, scope.project.id)}


def test_a_lesson_is_checked_against_the_users_words_before_and_after_it_is_kept(scope, found, page):
    def follow_a_quotation():
        expect(page.get_by_role("heading", name="You said it in 3 conversations")).to_be_visible()
        expect(page.get_by_role("heading", name="Its error came in 3 conversations")).to_be_visible()
        page.get_by_role("listitem").filter(has_text="take 1").get_by_role("link", name="2026-03-0").click()
        expect(page.locator("#here")).to_contain_text("lint fails, take 1")
        expect(page.locator("#here")).to_be_in_viewport()
        page.go_back()

    go(page, "Review")
    follow_a_quotation()
    page.locator(".quoted.failed").get_by_role("link").first.click()
    expect(page.locator("#here")).to_contain_text("E501 line too long")
    expect(page.locator("#here")).to_be_in_viewport()
    page.go_back()
    click(page, "Keep")
    go(page, "Library")
    page.get_by_role("link", name=LINT).click()
    follow_a_quotation()
    go(page, "Overview")
    expect(page.get_by_role("region", name="Is it helping?")).to_contain_text("No agent has received anything")
    expect(page.get_by_role("figure")).to_have_count(0)


def test_a_first_scan_is_decided_best_first_and_the_buttons_never_move(scope, found, page):
    def decide(text, button):
        expect(page.get_by_role("article", name=text)).to_be_visible()
        places.append((page.get_by_role("button", name="Keep").bounding_box(), page.evaluate("scrollY")))
        click(page, button)

    places = []
    go(page, "Review")
    queue = page.get_by_role("navigation", name="Waiting lessons").get_by_role("link").all_inner_texts()
    assert [text[:9] for text in queue] == [each["text"][:9] for each in found]
    page.get_by_text("Reword it").click()
    page.get_by_label("The lesson in your words").fill("Run the <b>linter</b> last.")
    page.get_by_label("For all my projects").check()
    page.evaluate("scrollTo(0, 0)")
    decide(LINT, "Keep")
    expect(page.get_by_role("status")).to_contain_text("for all your projects")
    page.get_by_label("Without its trigger").check()
    decide(GENERATED, "Keep")
    assert kept(scope)["Run the <b>linter</b> last."].project == "*" and kept(scope)[GENERATED].triggers == []

    page.get_by_label("Why reject").fill("太模糊 & vague")
    decide("Be brief.", "Reject")
    expect(page.get_by_role("status")).to_contain_text("Rejected (太模糊 & vague): Be brief.")
    click(page, "Undo")
    expect(page.get_by_role("status")).to_contain_text("Rejection undone")
    decide("Be brief.", "Reject")
    assert places == places[:1] * 4
    page.get_by_text("Rejected by you: 1").click()
    page.locator(".rejected").get_by_role("button", name="Undo").click()

    page.get_by_role("link", name="Keep all that remain").click()
    click(page, "Keep the ticked lessons")
    expect(page.get_by_role("status")).to_contain_text("Kept 2 lessons")
    expect(page.get_by_role("article", name="Push at once.")).to_contain_text("effects beyond the checkout")
    assert len(kept(scope)) == 4


def test_figures_follow_a_lesson_through_a_trigger_offer_a_rollback_and_a_restore(scope, page):
    def assert_the_figures():
        go(page, "Overview")
        expect(page.get_by_role("region", name="Is it helping?")).to_contain_text("1 time in 2 conversations")

    seed(scope, "pnpm", "principle", body="Use pnpm.")
    cite_at(scope, "pnpm", later(scope, "one", shown=["pnpm"]), text="pnpm, I said")
    later(scope, "two")
    assert_the_figures()
    page.get_by_role("figure").get_by_role("link", name="1 time in 2 conversations").click()
    expect(page.locator("blockquote")).to_have_text("pnpm, I said")

    ask_about_trigger(scope, kept(scope)["Use pnpm."], [Trigger(at="command", command="npm")], "It came up again.")
    go(page, "Review")
    expect(page.get_by_role("article")).to_have_accessible_name("Add a trigger to “Use pnpm.”")
    click(page, "Reject")
    expect(page.get_by_role("status")).to_contain_text("Declined, and the lesson stays in use")
    click(page, "Undo")
    click(page, "Approve")
    assert_the_figures()

    go(page, "Releases")
    page.get_by_text("Roll back…").first.click()
    page.get_by_label("Why").first.fill("broke prices (see #12) again")
    click(page, "Roll back")
    assert kept(scope)["Use pnpm."].triggers == []
    click(page, "Restore")
    expect(page.get_by_role("status")).to_contain_text("Restored")
    assert page.get_by_role("heading", level=1).inner_text().endswith("(Change the trigger of “Use pnpm.”)")
    assert kept(scope)["Use pnpm."].stops_the_agent
    assert_the_figures()
