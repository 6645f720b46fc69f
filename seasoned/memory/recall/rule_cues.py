"""Tells whether a prompt may hold a rule for later work. The agent decides whether it does, so the test is generous."""

import re

LONGEST_READ = 1500  # the rest of a long prompt is usually pasted
_CUES = (
    r"\b(?:always|never|from now on|in (?:the )?future|going forward|next time|every ?time|each time|remember"
    r"|forget|rules?|no longer|any ?more"
    r"|i (?:already )?(?:told|said|asked|prefer)|we (?:use|prefer)|you (?:forgot|keep|should|must|need to)"
    r"|why (?:did|are|do|would) you|instead of|make sure|no need to|stop \w+ing|(?:should|must)(?: not|n.t)"
    r"|(?:do not|don.?t)(?! (?:know|see|think|understand|have|want to))"
    r"|siempre|nunca|sempre|toujours|jamais|immer|niemals|nie|altijd|nooit|zawsze|nigdy|всегда|никогда)\b"
    r"|^no[,.]|, not \w"
)
_WITHOUT_SPACES = "不要 必须 以后 每次 记住 忘掉 规则 必ず 今後 毎回 ないで 항상 절대 앞으로"


def may_hold_a_rule(prompt: str) -> bool:
    text = prompt[:LONGEST_READ].lower()
    return not text.startswith("/") and (
        any(cue in text for cue in _WITHOUT_SPACES.split()) or bool(re.search(_CUES, text))
    )
