"""Making captured text fit to keep: nothing that we or a host injected, no secrets, and a bounded length."""

from seasoned.hook.redact import redact

OURS = "seasoned-memory"
INJECTED = (OURS, "hook_context", "system-reminder")
REDACTION_MARGIN = 12_000  # longer than any one secret, private keys included


def wrap(text: str) -> str:
    """Mark text as ours, so that it is recognised when it comes back in a prompt, an output or a transcript."""
    return f"<{OURS}>\n{text.replace(f'</{OURS}>', '')}\n</{OURS}>" if text else ""


def without_injected(text: str, tags: tuple[str, ...] = INJECTED) -> str:
    for tag in tags:
        text = _without(text, f"<{tag}>", f"</{tag}>")
    return text


def clip(text: str, limit: int) -> str:
    """Redact, then keep the head and the tail. Cutting first could leave half a secret that no pattern knows."""
    window = limit + REDACTION_MARGIN
    if len(text) <= 2 * window:
        head = tail = redact(text)
        if len(head) <= limit:
            return head
    else:
        # Only the ends of a huge text are redacted, and the half of each that lies next to the raw cut is dropped.
        head, tail = redact(text[:window]), redact(text[-window:])
        head, tail = head[: len(head) // 2], tail[len(tail) // 2 :]
    return f"{head[: limit // 3]}\n[... cut ...]\n{tail[-(limit * 2 // 3 - 15) :]}"


def _without(text: str, opening: str, closing: str) -> str:
    kept, position = [], 0
    while (start := text.find(opening, position)) >= 0 and (end := text.find(closing, start)) >= 0:
        kept.append(text[position:start])
        position = end + len(closing)
    return "".join([*kept, text[position:]])
