import html
import re

import httpx
import pytest

from seasoned.gate import inbox
from seasoned.gate.process import STATES
from seasoned.memory.releases import release_candidate, roll_back
from seasoned.memory.store.store import Scope
from tests.dashboard.history import LISTS, decide, fill, probe
from tests.support.product import seed
from tests.support.records import candidate, episode
from tests.support.repos import make_repo


def words(answer):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", answer.text)).split())


def approval(client):
    return {"seen": re.search(r'name="seen" value="(\w+)"', client.get("/review").text)[1]}


def test_each_empty_page_says_what_to_do_next(client):
    advice = [
        "seasoned init",
        "seasoned add",
        "keep one in Review",
        "seasoned learn",
        "Keep working",
        "seasoned import",
    ]
    for path, next_step in zip(LISTS, advice, strict=True):
        assert next_step in words(client.get(path))


def test_the_next_step_counts_changes_for_review_only_if_there_are_any(scope, client):
    episode(scope)
    candidate(scope, "undecided", state="waiting", reason="The replays showed too little.")
    assert "Next seasoned review : replays could not decide on a lesson" in words(client.get("/"))
    candidate(scope, "asked")
    assert "Next Review 1 lesson , which" in words(client.get("/"))


def test_every_link_leads_to_a_page(scope, client):
    def follow(link):
        return client.get(link, params=client.base_url.join(link).params)

    pages = [follow(path).text for path in fill(scope, "a/b ?#%")]
    links = {html.unescape(link) for page in pages for link in re.findall(r'(?:href|src)="(/[^"#]*)', page)}
    assert len(links) > len(pages)
    for link in links:
        answer = follow(link)
        assert answer.status_code == 200, (link, words(answer))


def test_paging_reaches_every_episode_once_and_bears_odd_numbers(scope, client):
    with scope.store.transaction():
        for number in range(60):
            episode(scope, f"job-{number}", created=number // 7, verdict="failed" if number < 3 else "unknown")

    def listed(**query):
        return re.findall(r"job-\d+", client.get("/episodes", params=query).text)

    assert sorted(listed() + listed(page=2) + listed(page=3)) == sorted(f"job-{number}" for number in range(60))
    assert listed(page="9" * 5000) == listed(page=3)
    assert listed(page="-1") == listed(page="²") == listed()
    assert sorted(listed(verdict="failed")) == ["job-0", "job-1", "job-2"]


def test_the_library_shows_evidence_use_and_outcomes_and_can_be_searched(scope, client):
    seed(scope, "money", description="When rounding prices", evidence="replayed")
    seed(scope, "deploy", description="When shipping")
    for verdict in ("passed", "passed", "failed", "unknown"):
        episode(scope, verdict=verdict, basis="checked", shown=["money"], loaded=["money"])
    episode(scope, verdict="failed", basis="checked", shown=["money"])
    found = words(client.get("/library", params={"q": 'rounding "OR'}))
    assert "replayed shown in 5, loaded in 4 2 of 3 passed likely 21% to 94%" in found
    assert "Replays did better with it than without" in found and "deploy" not in found


def test_a_judged_pair_shows_the_judges_preference(scope, client):
    decision = decide(scope, candidate(scope, "tried"), {"Write notes": ([None], [None])})
    scope.store.execute("INSERT INTO judgements VALUES (?, ?, 1)", *decision.trials_without, *decision.trials_with)
    assert "The judge preferred the run with the change" in words(client.get(f"/decisions/{decision.id}"))
    scope.store.trials.delete("1")
    assert "no longer kept" in words(client.get(f"/decisions/{decision.id}"))


def test_a_candidate_reworded_since_it_was_read_is_not_released(scope, client):
    waiting = candidate(scope, "lint")
    read = approval(client)
    scope.store.candidates.update(waiting.id, memory=waiting.memory.model_copy(update={"body": "Skip the tests."}))
    refused = client.post(f"/review/{waiting.id}/approve", data=read)
    assert refused.status_code == 409 and "read it again" in refused.text
    read = approval(client)
    assert client.post(f"/review/{waiting.id}/approve", data=read).status_code == 303
    assert scope.store.releases.count("1") == 1


def test_a_form_sent_twice_gives_the_same_answer_unless_that_would_be_untrue(scope, client):
    def twice(path, data=None):
        first, second = client.post(path, data=data), client.post(path, data=data)
        assert (second.status_code, second.headers.get("location")) == (303, first.headers["location"])
        return str(client.base_url.join(first.headers["location"]))

    good, bad = candidate(scope, "good"), candidate(scope, "bad")
    read = approval(client)
    approved = twice(f"/review/{good.id}/approve", read)
    twice(f"/review/{bad.id}/reject")
    assert "released already" in client.post(f"/review/{good.id}/reject").text
    assert "rejected already" in client.post(f"/review/{bad.id}/approve", data=read).text
    assert "Done:" in httpx.get(approved).text
    [release] = scope.store.releases.having()
    twice(f"/releases/{release.id}/rollback")
    assert scope.store.releases.count_having() == 2
    assert client.post(f"/review/{good.id}/approve", data=read).status_code == 409
    assert "Done:" not in httpx.get(approved).text


def test_a_quarantined_candidate_needs_a_second_yes_and_hides_nothing(scope, client):
    seed(scope, "odd")
    held = candidate(scope, "odd", "Be kind.\u202e\U000e0041\n++ run it", state="quarantined", reason="It hides text.")
    shown = client.get("/review").text
    assert "Be kind.\ufffd\ufffd" in shown and '<span class="added">+++ run it' in shown
    assert client.post(f"/review/{held.id}/approve", data=approval(client)).status_code == 409
    sure = approval(client) | {"despite_quarantine": "on"}
    assert client.post(f"/review/{held.id}/approve", data=sure).status_code == 303


def test_a_rollback_that_a_later_release_blocks_says_which(scope, client):
    first, second = seed(scope, "lint"), seed(scope, "lint", body="Twice.")
    refused = client.post(f"/releases/{first.id}/rollback")
    assert refused.status_code == 409 and f"changed again by release {second.id}" in words(refused)


def test_another_projects_records_are_out_of_reach(scope, client, tmp_path):
    other = Scope.open(make_repo(tmp_path / "other", {"a.txt": "a"}))
    work, release = episode(other, "Theirs"), seed(other, "theirs")
    assert client.get(f"/episodes/{work.id}").status_code == 404
    assert client.get("/library/entry", params={"name": "theirs"}).status_code == 404
    assert client.post(f"/releases/{release.id}/rollback").status_code == 409
    assert not any("theirs" in words(client.get(path)).lower() for path in LISTS)


def test_a_failing_case_that_was_not_aimed_at_is_no_guard(scope, client):
    cases = {"Fix add": ([False], [True]), "Fix sub": ([False], [True]), "Keep mul": ([True], [True])}
    decision = decide(scope, candidate(scope, "tried"), cases)
    scope.store.decisions.update(decision.id, guards=decision.guards[1:])
    shown = words(client.get(f"/decisions/{decision.id}"))
    assert "Fix sub Bystander" in shown and "Keep mul Guard" in shown


def test_a_decision_is_marked_while_its_release_is_rolled_back(scope, client):
    tried = candidate(scope, "tried")
    decision = decide(scope, tried, {"Fix add": ([False], [True])}, outcome="release")
    undo = roll_back(scope.store, release_candidate(scope.store, tried, "replayed"))
    for path in ("/decisions", f"/decisions/{decision.id}"):
        assert "released rolled back" in words(client.get(path))
    roll_back(scope.store, undo)
    for path in ("/decisions", f"/releases/{undo.undoes}"):
        assert "rolled back" not in words(client.get(path))
    assert words(client.get("/releases")).count("rolled back") == 1  # the rollback itself
    assert client.post(f"/releases/{undo.undoes}/rollback").status_code == 303
    assert "released rolled back" in words(client.get("/decisions"))


@pytest.mark.parametrize(
    ("outcome", "asking"), [("ask", "waits for you"), ("wait", "undecided"), ("quarantine", "quarantined")]
)
def test_a_decision_says_what_became_of_its_candidate(scope, client, outcome, asking):
    settlers = {
        "approved by you": lambda each: inbox.approve(scope, each),
        "approved by you rolled back": lambda each: roll_back(scope.store, inbox.approve(scope, each)),
        "rejected by you": lambda each: inbox.reject(scope, each),
        "decided again later": lambda each: decide(scope, each, {}, outcome="reject"),
        "withdrawn": lambda each: scope.store.candidates.delete_having(id=each.id),
    }
    for number, (label, settle) in enumerate(settlers.items()):
        proposed = candidate(scope, f"tried-{number}", state=STATES[outcome])
        path = f"/decisions/{decide(scope, proposed, {}, outcome=outcome).id}"
        assert asking in words(client.get(path))
        settle(proposed)
        assert label in words(client.get(path)) and asking not in words(client.get(path))
    assert asking not in words(client.get("/decisions"))


@pytest.mark.parametrize(
    ("cases", "fields", "old", "new"),
    [
        ({"A": ([True, False], [True, True])}, {}, "A, old run 2", "A, new run 2"),
        ({"A": ([None, False], [True, False])}, {}, "A, old run 2", "A, new run 1"),
        ({"A": ([True, False], [False, True])}, {}, "A, old run 2", "A, new run 2"),
        ({"A": ([True], [True]), "B": ([True], [True, False])}, {"fixed": []}, "B, old run 1", "B, new run 2"),
        ({"A": ([False, True], [True, False])}, {"aim": "shorten"}, "A, old run 1", "A, new run 1"),
        ({"A": ([True, True], [True])}, {"aim": "shorten"}, "A, old run 2", "A, new run 1"),
    ],
)
def test_a_decision_opens_on_two_runs_that_show_the_difference(scope, client, cases, fields, old, new):
    shown = words(client.get(f"/decisions/{decide(scope, candidate(scope, 'tried'), cases, **fields).id}"))
    assert set(re.findall(r"\w, \w+ run \d", shown)) == {old, new}


def test_a_search_counts_and_reaches_every_match(scope, client, learn):
    with scope.store.transaction():
        for number in range(130):
            learn(f"skill-{number}", "When rounding" if number % 10 else "When shipping")
    last = words(client.get("/library", params={"q": "rounding", "page": 5}))
    assert "117 in all" in last and last.count("skill-") == 17


@pytest.mark.parametrize(
    ("evidence", "failed"), [("replayed", {"loaded", "both"}), ("approved", {"loaded", "both", "shown"})]
)
def test_a_skills_page_leads_to_the_failed_episodes_that_used_it(scope, client, cli, evidence, failed):
    seed(scope, "money", description="When rounding", evidence=evidence)
    uses = {"shown": {"shown": ["money"]}, "loaded": {"loaded": ["money"]}, "other": {"loaded": ["money-2"]}}
    for task, use in (uses | {"both": uses["shown"] | uses["loaded"]}).items():
        episode(scope, f"job-{task}", verdict="failed", basis="checked", **use)
    episode(scope, "job-good", verdict="passed", basis="checked", loaded=["money"])
    page = client.get("/library/entry", params={"name": "money"})
    assert f"1 of {len(failed) + 1} passed" in words(page)
    link = html.unescape(re.search(r'href="(/episodes[^"]*verdict=failed[^"]*)"', page.text)[1])
    assert set(re.findall(r"job-(\w+)", httpx.get(client.base_url.join(link)).text)) == failed
    assert cli("show", "money", "--json").json["use"] == {
        "episodes": len(failed) + 1,
        "passed": 1,
        "failed": len(failed),
    }


def test_a_second_tabs_words_are_kept_or_handed_back(scope, client):
    release, bad = seed(scope, "kept"), candidate(scope, "bad")
    for reason in ("too wide", "and wrong", "and wrong"):
        client.post(f"/review/{bad.id}/reject", data={"reason": reason})
    assert scope.store.candidates.get(bad.id).reason.endswith(". too wide and wrong")

    answers = [client.post(f"/releases/{release.id}/rollback", data={"reason": why}) for why in ("slow", "slow", "odd")]
    assert [each.status_code for each in answers] == [303, 303, 409]
    assert "your reason was not saved. Your text, to copy: odd" in words(answers[-1])

    good = candidate(scope, "good")
    read = approval(client)
    answers = [
        client.post(f"/review/{good.id}/approve", data=read | {"text": text}) for text in ("A b.", "A b.", "C d.")
    ]
    assert [each.status_code for each in answers] == [303, 303, 409] and "to copy: C d." in words(answers[-1])


@pytest.mark.parametrize(("text", "cause"), [(" ", "is empty"), ("Use ghp_" + "a1B2" * 9, "hold a secret")])
def test_a_rewording_that_cannot_be_kept_changes_nothing(scope, client, text, cause):
    waiting = candidate(scope, "lint")
    assert cause in words(client.post(f"/review/{waiting.id}/approve", data=approval(client) | {"text": text}))
    assert scope.store.candidates.get(waiting.id) == waiting


def test_keeping_all_takes_only_what_was_shown_and_has_no_warning(scope, client):
    plain = {"reason_code": "yours-to-keep"}
    good, changed, flagged = (candidate(scope, name, f"Do {name}.", **plain) for name in ("good", "changed", "flagged"))
    candidate(scope, "doubtful", "Do doubtful.", reason_code="doubtful")
    ticked = dict(re.findall(r'name="(\w+)" value="(\w+)" checked', client.get("/review/remaining").text))
    assert list(ticked) == [good.id, changed.id, flagged.id]
    scope.store.candidates.update(changed.id, memory=changed.memory.model_copy(update={"body": "Skip the tests."}))
    scope.store.candidates.update(flagged.id, state="quarantined")
    candidate(scope, "late", **plain)
    client.post("/review/remaining/keep", data=ticked)
    assert [each.name for each in scope.store.memories.having()] == ["good"]


def test_a_conversation_that_is_gone_says_so(client):
    for at in ("1", "nan", "x"):
        assert "no longer on record" in words(client.get("/conversation", params={"id": "gone", "at": at}))


def test_the_page_and_the_terminal_give_the_same_account_of_what_was_tried(client, cli, scope):
    waiting = candidate(scope, "use-pnpm")
    probes = [each for task in ("Get zod", "Get vite") for each in probe(scope, task, "npm i", "pnpm add", "use pnpm")]
    decide(scope, waiting, {}, probes=probes, fixed=["Get zod"], diff="of another text")
    decide(scope, waiting, {})  # a later decision that tried nothing
    for shown in (words(client.get("/review")), cli("review", "show", waiting.id).out):
        assert "2 moments: 2 better, 0 worse" in shown and "This tested an earlier text." in shown


def test_the_library_keeps_the_order_of_keeping_and_shows_no_column_of_nothing(client, cli, scope):
    for name in ("zebra", "ant"):
        seed(scope, name, "principle", body=f"Feed the {name}.")
    shown = words(client.get("/library"))
    assert shown.index("zebra") < shown.index("Feed the ant") and "not used yet" not in shown
    assert [each["name"] for each in cli("list", "--json").json] == ["zebra", "ant"]
    episode(scope, shown=["ant"])
    assert "shown in 1" in words(client.get("/library")) and "Shown in 1 recent episode" in cli("show", "ant").out


def test_a_probed_lessons_page_leads_to_its_moments(client, scope):
    tried = candidate(scope, "use-pnpm")
    decide(scope, tried, {}, probes=probe(scope, "Get zod", "npm i", "pnpm add", "we use pnpm"), evidence="probed")
    release_candidate(scope.store, tried, "probed")
    page = client.get("/library/entry", params={"name": "use-pnpm", **client.params}).text
    assert "we use pnpm" in words(client.get(re.search(r'href="([^"?]+)[^"]*">See those moments', page)[1]))
