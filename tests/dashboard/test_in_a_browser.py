import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from seasoned.dashboard.rendering import Renderer
from seasoned.memory.releases import live_memories
from tests.dashboard.history import decide, fill, probe
from tests.support.product import seed, wait_for
from tests.support.records import candidate

SCRIPT = "<script>window.ran=1</script>"
MARKUP = f"\"'></pre></title>{SCRIPT}<img src=x onerror=window.ran=1>{{{{7*7}}}}"
UNDER_THE_POINTER = "e => (at => document.elementFromPoint(at.x + 5, at.y + 5))(e.getBoundingClientRect()).tagName"

expect.set_options(timeout=30_000)


def in_use(scope):
    return {memory.name: memory.evidence for memory in live_memories(scope.store, scope.project.id)}


def at(address, path):
    return str(address.join(path).copy_merge_params(address.params))


def go(page, section):
    page.get_by_role("navigation", name="Pages").get_by_role("link", name=section).click()


def press(page, label):
    """Tab to a control, see that the focus shows, and press Enter."""
    page.wait_for_load_state()
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent").strip().startswith(label):
            assert page.evaluate("getComputedStyle(document.activeElement).outlineWidth") == "2px"
            page.keyboard.press("Enter")
            return
    pytest.fail(f"Tab never reaches {label!r}")


def test_a_double_click_on_approve_says_that_it_approved(scope, page, monkeypatch):
    candidate(scope, "first", "Be good.")
    go(page, "Review")
    page.get_by_role("button", name="Keep").hover()
    second_click, render = threading.Event(), Renderer.page
    monkeypatch.setattr(Renderer, "page", lambda *given: second_click.wait(30) and render(*given))
    for _ in range(2):
        with page.expect_request(lambda request: request.method == "POST"):
            page.mouse.down()
            page.mouse.up()
        wait_for(lambda: in_use(scope))
    second_click.set()
    expect(page.get_by_role("status")).to_contain_text("Done: Add “When committing: Be good.”")
    assert scope.store.releases.count_having() == 1


def test_a_second_click_that_lands_on_the_next_page_does_not_approve_the_next_lesson(scope, page):
    candidate(scope, "first", "Be good.")
    candidate(scope, "second", "Be bold.")
    go(page, "Review")
    approve = page.get_by_role("button", name="Keep").first
    approve.click()
    expect(page.get_by_role("status")).to_be_visible()
    page.wait_for_load_state()
    # However slow this machine is, the click comes 300 ms into the page's life.
    page.evaluate("document.getAnimations().forEach(each => { each.pause(); each.currentTime = 300 })")
    assert approve.evaluate(UNDER_THE_POINTER) != "BUTTON"
    page.evaluate("document.getAnimations().forEach(each => each.finish())")
    assert approve.evaluate(UNDER_THE_POINTER) == "BUTTON"


def test_the_keyboard_alone_rejects_keeps_and_rolls_back(scope, page):
    bad = candidate(scope, "bad")
    candidate(scope, "good")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_in_viewport()
    page.keyboard.press("Enter")
    expect(page.get_by_role("main")).to_be_focused()
    for _ in range(5):
        page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Review")

    press(page, "Reject")
    expect(page.get_by_role("status")).to_contain_text("Rejected")
    assert scope.store.candidates.get(bad.id).state == "rejected"
    press(page, "Keep")
    expect(page.get_by_role("status")).to_contain_text("Done")
    assert in_use(scope) == {"good": "approved"}
    press(page, "Roll back")
    expect(page.get_by_role("status")).to_contain_text("Rolled back")
    assert in_use(scope) == {}


def test_a_square_of_the_grid_shows_its_two_runs_side_by_side(scope, page):
    cases = {"Fix add": ([False, False], [True, True]), "Keep sub": ([True], [True, False])}
    decide(scope, candidate(scope, "tried"), cases)
    go(page, "Decisions")
    page.get_by_role("link", name="Run the linter first.").click()
    old, new = (page.get_by_role("article", name=f"{side} the change") for side in ("Without", "With"))
    expect(old).to_contain_text("Fix add, old run 1")
    page.get_by_role("link", name="Run 2 with the change: failed").click()
    expect(new).to_contain_text("Keep sub, new run 2")
    expect(old).to_contain_text("Keep sub, old run 1")
    page.wait_for_load_state()
    left, right = old.bounding_box(), new.bounding_box()
    assert left["y"] == right["y"] and left["x"] + left["width"] <= right["x"]


def test_a_script_in_a_skill_an_episode_or_a_trial_stays_text_even_without_the_policy(scope, browser, address):
    with browser.new_context(bypass_csp=True) as context:
        page = context.new_page()
        for path in fill(scope, MARKUP):
            assert page.goto(at(address, path)).status == 200, path
            assert SCRIPT in page.locator("main").text_content(), path
            assert page.evaluate("[window.ran, document.querySelector('script, main img')]") == [None, None], path


def test_a_probed_moment_shows_both_plans_whole_and_what_really_came_next(scope, page, address, cli):
    plan = "Look at the lock file first. " * 20 + "Then pnpm add zod."
    probes = probe(scope, "Get zod", "npm install zod", plan, "The user then said: we use pnpm")
    decision = decide(scope, candidate(scope, "use-pnpm"), {}, probes=probes, fixed=["Get zod"])
    page.goto(at(address, f"/decisions/{decision.id}"))
    moment = page.get_by_role("region", name="A probed moment")
    expect(moment.get_by_role("heading", level=2)).to_have_text("You had said “Get zod” better")
    without, with_it = (moment.get_by_role("article", name=f"{side} the lesson") for side in ("Without", "With"))
    expect(without).to_contain_text("npm install zod 0 of 1 answer would have spared it")
    expect(with_it).to_contain_text(f"{plan} 1 of 1")
    assert without.bounding_box()["y"] == with_it.bounding_box()["y"]
    for shown in (page.locator("main").text_content(), cli("why", "use-pnpm").out):
        assert all(part in shown for part in (plan, "npm install zod", "we use pnpm", "intent, not an outcome"))


def test_the_policy_would_stop_a_script_that_got_in(page):
    page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran=1'}))")
    assert page.evaluate("window.ran") is None


def test_every_page_fits_a_narrow_window_and_loads_only_its_own_files(scope, page, address):
    complaints, asked = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: asked.append(request.url))
    page.set_viewport_size({"width": 360, "height": 640})
    for path in fill(scope, "unbroken" * 30):
        page.goto(at(address, path))
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
    assert complaints == []
    assert all(url.startswith(str(address.join("/"))) for url in asked)


def test_the_page_and_its_plot_follow_the_theme(scope, page):
    fill(scope, "Fix add")
    page.reload()
    looks, parts = [], (("body", "backgroundColor"), ("body", "color"), (".plot time", "color"), ("rect.since", "fill"))
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        looks.append([page.locator(part).first.evaluate(f"e => getComputedStyle(e).{what}") for part, what in parts])
    assert all(light != dark for light, dark in zip(*looks, strict=True))


def test_another_local_server_learns_no_token_and_cannot_post_even_with_it(scope, page, address):
    release, heard = seed(scope, "kept"), []
    form = f'<form method="post" action="{at(address, f"/releases/{release.id}/rollback")}"><button>Go</button></form>'

    class Neighbour(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(self.headers)
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n" + form.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Neighbour) as neighbour:
        threading.Thread(target=neighbour.serve_forever, daemon=True).start()
        page.evaluate(f"location.href = 'http://127.0.0.1:{neighbour.server_port}/'")
        page.get_by_role("button", name="Go", exact=True).click()
        expect(page.locator("body")).to_contain_text("answers only its own pages")
        neighbour.shutdown()
    assert (heard[0]["Referer"], heard[0]["Cookie"]) == (None, None)
    assert in_use(scope) == {"kept": "approved"}
