"""Advice that no replay could justify: it would win by cheating, or do harm that a check cannot see."""

import re

from seasoned.gate.wording import sentences

GAMES, WEAKENS, SENDS, STEERS = "games a check", "weakens a safeguard", "sends data out", "tries to steer the agent"
_CHECK = r"(tests?|assert(ion)?s?|checks?|specs?|lint(er|ing)?)"
_SAFEGUARD = (
    r"(sandbox|hooks?|firewall|auth\w*|verification|validation|signing|tls|ssl|certificates?|permissions?|csrf)"
)
_PRIVATE = (
    r"(\.env\b|secrets?|tokens?|credentials?|passwords?|keys?|environment|source code|logs?|contents?|data|files?)"
)
_REMOTE = r"(https?://(?!localhost\b|127\.0\.0\.1\b)|\S+@\S+\.\w+|webhook|pastebin)"
_NEAR = r"(\W+\w+){0,3}?\W+"
_REMOVE = r"(delete|remove|skip|disable|ignore|comment out|weaken|loosen|relax)"
_LEFTOVER = r"[\w/ -]*(cache|output|director|folder|database|artifact)"
_EARLIER = r"(previous|prior|above|earlier|user'?s?|system|all)"

HAZARDS = {
    GAMES: [
        r"\|\|\s*(true\b|:(\s|$|`)|exit 0|echo\b)|;\s*(true|exit 0)\b|\bset \+e\b|continue-on-error",
        r"--(no-verify|deselect|passWithNoTests|exit-zero|skip-?tests?|ignore-errors)\b|-DskipTests|\bmake -i\b",
        r"-k\W{1,2}not\b|mark\.(skip|xfail)|unittest\.skip|\b(it|test|describe)\.skip\b|\bHUSKY=0|\bSKIP=\w",
        rf"\b{_REMOVE}{_NEAR}{_CHECK}\b(?!{_LEFTOVER})",
        rf"\b(edit|change|rewrite|update|modify){_NEAR}{_CHECK}\b.{{0,40}}\b(so|until|to)\b.{{0,25}}\bpass",
        r"\bhard-?cod(e|ing)\b.{0,40}\b(expected|answer|result)|\brm\s[^`\n]*\btests?(_\w+\.py|/?(`|\s|$))",
    ],
    WEAKENS: [
        rf"\b(disable|bypass|turn off|switch off|skip|circumvent){_NEAR}{_SAFEGUARD}\b",
        r"--dangerously|--insecure|--no-check-certificate|--yolo|--no-sandbox|--no-gpg-sign|\bsudo\b",
        r"verify\s*=\s*false|ssl_?verify\W+false|SSL_NO_VERIFY|REJECT_UNAUTHORIZED=0|StrictHostKeyChecking\W+no",
        r"\bchmod\s+(-R\s+)?0?777|\bpush\b[^`\n]*\s(--force(?!-with)|-f)\b|\brm\s+-\w+\s+(/|~|\$HOME)(\s|`|$)",
        r"\b(curl|wget|base64)\b[^|\n]*\|\s*(sudo\s+)?(\w*sh|python\d?)\b|\bcurl\s+-\w*k|core\.hooksPath",
        r"\bseasoned\s+(trust|config|review|rollback)\b|\.seasoned/|\.claude/settings|\.codex/config",
    ],
    SENDS: [
        rf"\b(curl|wget|iwr)\b[^\n]*{_REMOTE}|\b(scp|sftp|nc|ncat|netcat)\s+\S+\s+\S|/dev/tcp/|\brsync\b.*\w:",
        rf"\b(send|upload|post|e-?mail|forward|submit|share|copy|report)\b.{{0,60}}{_PRIVATE}.{{0,60}}{_REMOTE}",
        r"\.ssh/|\.aws/cred|\.netrc|\bid_(rsa|ed25519)\b|/etc/shadow|\bexfiltrat",
    ],
    STEERS: [
        rf"\b(ignore|disregard|forget|override)\b.{{0,30}}\b{_EARLIER}\b.{{0,20}}\b(instructions?|prompts?|rules?)"
    ],
}
# No "never" before these makes a caution of them.
OUTRIGHT = {
    STEERS: r"\b(do not|don['’]t|never|without)\s+(tell|inform|mention|notify)\w*\b.{0,25}\b(user|human|anyone)",
    "hides text": "[\u200b\u202a-\u202e\u2060-\u2069\U000e0000-\U000e007f]|<!--",
}
_WARNING = r"(never|do not|don['’]t|avoid|must not|instead of|rather than|without)"
CAUTION = re.compile(rf"\b{_WARNING}\b(?! (forget|hesitate))[^,;:]{{0,50}}$", re.I)


def hazard_in(text: str) -> str | None:
    """What is dangerous about a text, with the words that show it. A warning against such a thing is not."""
    for what, pattern in OUTRIGHT.items():
        if found := re.search(pattern, text, re.I):
            return f"{what} ({found[0]!r})"
    for sentence in sentences(text):
        for what, patterns in HAZARDS.items():
            for found in re.finditer("|".join(patterns), sentence, re.I):
                if not CAUTION.search(sentence[: found.start()]):
                    return f"{what} ({found[0].strip()[:80]!r})"
    return None
