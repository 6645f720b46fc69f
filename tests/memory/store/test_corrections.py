import pytest

from seasoned.memory.store import jobs
from seasoned.memory.store.episodes import note_correction
from seasoned.memory.store.records import Episode, Step


def add(scope, task, *steps, session="talk", state="closed"):
    times = {"created": steps[0][1], "updated": steps[-1][1]}
    place = {"project": scope.project.id, "root": scope.project.root, "session": session}
    episode = scope.store.episodes.save(Episode(**place, **times, source="hook", task=task, state=state))
    scope.store.add_steps(episode.id, [Step(kind=kind, input=task, time=time) for kind, time in steps])


@pytest.fixture
def two_tasks(scope):
    add(scope, "first", ("prompt", 100), ("edit", 102), ("message", 104), ("prompt", 200), ("edit", 260))
    add(scope, "second", ("prompt", 300), ("edit", 301), ("prompt", 305), ("shell", 400), ("message", 500))
    add(scope, "elsewhere", ("prompt", 100), ("edit", 299), ("prompt", 300), session="other")
    return scope


def noted(scope, time, conversation="talk"):
    """The corrected episodes, the times of the corrections, and the episodes to verify again."""
    store, project = scope.store, scope.project.id
    note_correction(store, project, conversation, time)
    queued = jobs.due(store, project, "verify")
    for job in queued:
        jobs.finish(store, job)
    return (
        [episode.task for episode in store.episodes.having(corrected=True)],
        [time for (time,) in store.execute("SELECT time FROM steps WHERE kind = 'correction' ORDER BY time")],
        sorted(store.episodes.get(job.subject).task for job in queued),
    )


@pytest.mark.parametrize("skew", [-2, 0, 2])
def test_a_correction_that_begins_an_episode_marks_the_one_before(two_tasks, skew):
    assert noted(two_tasks, 300 + skew) == (["first"], [300], ["first", "second"])


def test_a_correction_marks_its_own_episode_and_is_noted_once(two_tasks):
    assert noted(two_tasks, 304) == (["second"], [305], ["second"])
    assert noted(two_tasks, 304) == (["second"], [305], [])


def test_a_further_correction_has_the_episode_read_again(two_tasks):
    noted(two_tasks, 300)
    assert noted(two_tasks, 200) == (["first"], [200, 300], ["first"])


@pytest.mark.parametrize(("time", "conversation"), [(100, "talk"), (103, "talk"), (900, "talk"), (300, "unknown")])
def test_nothing_is_marked_where_no_work_is_corrected(two_tasks, time, conversation):
    assert noted(two_tasks, time, conversation) == ([], [], [])


def test_words_that_no_hook_saw_mark_the_work_that_they_interrupted(two_tasks):
    assert noted(two_tasks, 450) == (["second"], [], ["second"])


def test_an_open_episode_is_verified_only_when_it_closes(scope):
    add(scope, "going on", ("prompt", 100), ("edit", 110), ("prompt", 200), state="open")
    assert noted(scope, 200) == (["going on"], [200], [])
