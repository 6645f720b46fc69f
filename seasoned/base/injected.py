"""Marks the text that we give an agent, and takes it, and what hosts add, out of what is recorded."""

OURS = "seasoned-memory"
INJECTED = (OURS, "hook_context", "system-reminder")
# How a message that sends the agent back begins and ends. The user sees it, so it has no tag.
SENT_BACK = (
    "Seasoned asks for this before you finish:",
    "If a point does not apply here, say why and finish. You will not be sent back again.",
)


def wrap(text: str) -> str:
    """Mark text as ours, so that it is recognised when it comes back in a prompt, an output or a transcript."""
    return f"<{OURS}>\n{text.replace(f'</{OURS}>', '')}\n</{OURS}>" if text else ""


def without_injected(text: str, tags: tuple[str, ...] = INJECTED) -> str:
    for tag in tags:
        text = _without(text, f"<{tag}>", f"</{tag}>")
    return _without(text, *SENT_BACK)


def _without(text: str, opening: str, closing: str) -> str:
    if opening not in text:
        return text
    kept, position = [], 0
    while (start := text.find(opening, position)) >= 0 and (end := text.find(closing, start)) >= 0:
        kept.append(text[position:start])
        position = end + len(closing)
    return "".join([*kept, text[position:]])
