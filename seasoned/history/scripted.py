"""Tells a script's prompts from a person's, by the hosts' marks and by repetition, never by what the words mean.

Scripts and editors both run a host headless. But a person does not say the very same things, and nothing else, in
conversation after conversation.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

RUNS_OF_A_SCRIPT = 3  # two may be a person who tries again
BOILERPLATE_CHARACTERS = 200
# What a script fills into a template: a word with a digit, a path or a name with a dot or underscore, a quotation.
FILLED_IN = re.compile(r"""`[^`\n]*`|"[^"\n]*"|(?<!\S)(?=\S*?(?:\d|[/\\]|\w[._]\w))\S+""")


def scripted(prompts: Mapping[str, list[str]]) -> set[str]:
    """Of headless conversations, given oldest first with all their prompts, those whose words are not a person's."""
    alike: dict[object, list[str]] = defaultdict(list)
    for conversation, said in prompts.items():
        for form in _forms(said):
            alike[form].append(conversation)
    found = {each for runs in alike.values() if len(runs) >= RUNS_OF_A_SCRIPT for each in runs}
    return found | {runs[1] for runs in alike.values() if len(runs) > 1 and prompts[runs[0]] == prompts[runs[1]]}


def _forms(said: list[str]) -> Iterator[object]:
    templates = tuple(" ".join(FILLED_IN.sub("#", text).split()) for text in said)
    yield templates
    if len(said) == 1 and len(templates[0]) > BOILERPLATE_CHARACTERS:
        yield "start", templates[0][:BOILERPLATE_CHARACTERS], None
        yield "end", templates[0][-BOILERPLATE_CHARACTERS:], None
