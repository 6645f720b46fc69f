"""Notes what a program can see went wrong in an episode. The diagnosis and the choice of cases go by these notes."""

from seasoned.memory.store.records import Critique, Episode
from seasoned.memory.store.store import Scope
from seasoned.reflect.symptoms import seen_symptoms, stumbles


def critique(scope: Scope, episode: Episode) -> None:
    """The kinds of task come from the reading, and are kept."""
    steps, earlier = scope.store.steps(episode.id), scope.store.critiques.get(episode.id)
    seen = Critique(
        id=episode.id, project=episode.project, symptoms=seen_symptoms(episode, steps), stumbles=stumbles(steps)
    )
    if earlier:
        seen.labels, seen.account = earlier.labels, earlier.account
    scope.store.critiques.save(seen)
