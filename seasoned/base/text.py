"""Making captured text fit to keep: nothing that we or a host injected, no secrets, and a bounded length."""

from seasoned.base.redact import redact

BOM = "\ufeff"
OURS = "seasoned-memory"
INJECTED = (OURS, "hook_context", "system-reminder")
CUT = "\n[... cut ...]\n"
MARGIN, WIDE_MARGIN = 1000, 12_000  # read beyond a cut to see a secret whole; the wide one holds any key or token


def wrap(text: str) -> str:
    """Mark text as ours, so that it is recognised when it comes back in a prompt, an output or a transcript."""
    return f"<{OURS}>\n{text.replace(f'</{OURS}>', '')}\n</{OURS}>" if text else ""


def without_injected(text: str, tags: tuple[str, ...] = INJECTED) -> str:
    for tag in tags:
        text = _without(text, f"<{tag}>", f"</{tag}>")
    return text


def well_formed(text: str) -> str:
    """JSON allows half of a surrogate pair, as when a host cuts an emoji in two. SQLite and paths do not."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def clip(text: str, limit: int) -> str:
    """Redact, then keep the head and the tail. Cutting first could leave half a secret that no pattern knows."""
    front = limit // 3
    back = limit - front - len(CUT)
    margin = _margin(text, front, back)
    if len(text) > limit + 2 * margin:  # redacting is slow, so the middle of a long text is not looked at
        return redact(text[: front + margin])[:-margin][:front] + CUT + redact(text[-back - margin :])[margin:][-back:]
    text = redact(text)
    return text if len(text) <= limit else text[:front] + CUT + text[-back:]


def _margin(text: str, front: int, back: int) -> int:
    beside_cuts = (text[front : front + MARGIN // 2], text[-back - MARGIN // 2 : -back])
    unbroken = any(" " not in stretch and "\n" not in stretch for stretch in beside_cuts)
    return WIDE_MARGIN if unbroken or "PRIVATE KEY" in text else MARGIN


def _without(text: str, opening: str, closing: str) -> str:
    kept, position = [], 0
    while (start := text.find(opening, position)) >= 0 and (end := text.find(closing, start)) >= 0:
        kept.append(text[position:start])
        position = end + len(closing)
    return "".join([*kept, text[position:]])
