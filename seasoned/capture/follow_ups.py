"""Telling a new request from a follow-up to the work in hand, without a model.

A wrong cut parts a failure from its remedy, so a prompt that could be either is a follow-up.
"""

import re

from seasoned.capture.corrections import is_small_talk
from seasoned.recall.terms import everyday_stems, stems_of

OPENING_CHARACTERS = 400
RETYPED_CHARACTERS = 80  # a prompt that begins like an earlier one is that one again
_COURTESY = re.compile(
    r"(?:(?:ok(?:ay)?|alright|thanks?(?: you)?|thx|great|(?:looks |very )?good|nice|perfect|cool|lgtm|hm+|oh|hey|well"
    r"|(?:no, )?(?:that|it)(?:'s| is)? (?:works|worked|perfect|great|fine|good)|please|now|next|just)\b\W*"
    r"|(?:好的|谢谢|现在|请|帮我)\W*)*"
)
_ASKING = re.compile(
    r"(?:(?:can|could|would|will|should) (?:you|we)|let'?s|i(?:'d| would) like(?: you)?(?: to)?"
    r"|(?:i|we) (?:want|need|should|have to)(?: you)?(?: to)?)\s+(?:(?:please|now|just)\s+)*"
)
_CHANGE_OF_SUBJECT = re.compile(
    r"(?:(?:an? |one )?(?:new|different|another|separate|unrelated) (?:task|topic|question|thing|request)\s*[:,.-]"
    r"|unrelated|separately|on (?:another|a different) note|moving on|switching (?:gears|topics?)|something else\s*[:,]"
    r"|thing\s*:|task\s*:|换个|另一个问题|新任务)"
)
_REPLY = re.compile(
    r"""(?:y|ye[sap]h?|yup|sure|n[oa]|nope|nah|not|but|also|and|or|then|so|actually|wait|sorry|instead|same|both|all
      |either|neither|only|except|maybe|(?:what|how)\ about|what\ if|option|approach|go\ (?:with|for|ahead|on)|continue
      |proceed|keep|try|retry|undo|revert|agreed?|sounds|i\ (?:think|meant?|guess|prefer|agree)|i'd\ (?:go|rather))\b
    | (?:do\ |fix\ )?(?:\#?\d+|[a-e])\s*(?:$|[-.,:)+&]|and\b)
    | 还|也|再|继续|然后|但|不[,，。是行用要]|对[,，。的]|是的|可以|那|提交|推送|まだ|はい|いいえ|続け""",
    re.VERBOSE,
)
_POINTS_BACK = re.compile(
    r"""^(?:\S+\ ){0,3}(?:it|them|they|you|your)\b | ^(?:\S+\ ){0,2}that\b
    | \b(?:still|again|anymore|also|as\ well|above|earlier|previous|remaining|accordingly|you\ (?:just|\w+ed)
        |(?:this|these|those)(?!\ (?:repo|project|code|app))|that\ \w+\W*$|the\ (?:rest|same|other|new|last)
        |(?:approach|option|finding|item|point|fix)\ (?:\d\d?|[b-e]|a\W*$)
        |(?:for|to|of|about|with|on)\ (?:it|that|them)\W*$|(?:too|now|instead|then)\W*$
        |(?:the|your|all)\ (?:[\w-]+\ ){0,3}(?:changes|fixes|issues|findings|suggestions|comments|gaps|items)
        |(?:the|that|your)\ (?:change|fix|plan|diff|pr))\b
    | 还是|仍然|刚才|上面|上述""",
    re.VERBOSE,
)
_WRAPS_UP = re.compile(
    r"(?:re-?run|commit|push|ship|amend|squash|rebase|merge|verify)\b"
    r"|(?:\S+ ){0,6}(?:commits?|pr|pull request)\W*(?:$|and |to |for )"
    r"|(?:run|fix) (?:\S+ ){0,2}(?:tests?|lint\w*|build|ci|checks)\W*$"
    r"|update (?:the )?(?:docs|documentation|readme|change ?log|release ?notes)\W*(?:$|and )"
)
_FAULT = r"(?:fail\w*|errors?|broken?|breaks|red|complain\w*|(?:n't|not) (?:pass|work|compil|build)\w*)"
_CHECK = r"(?:tests?|lint\w*|build|ci|pipeline|type ?check\w*|compil\w+|checks?)"
_REPORTS = re.compile(rf"\b{_CHECK}\b.{{0,30}}{_FAULT}\b|^(?:i (?:get|got|see)|getting|got)\b|报错|失败")
_PASTED_OUTPUT = re.compile(r"[$❯>\[{`=]|traceback|\w*error\b.{0,12}:|fail(?:ed)?\b|panic:|\S+:\d+|\d+[-:/]\d\d")
_ORDER = re.compile(
    r"(?:add|fix|write|create|implement|make|build|remove|delete|drop|rename|refactor|update|upgrade|bump|change|replace"
    r"|migrate|convert|move|set up|configure|install|document|explain|investigate|find|review|optimi[sz]e|speed up"
    r"|improve|generate|translate|support|enable|disable|deploy|release|clean|extract|split|port"
    r"|work on|look (?:at|into))\b"
)
_BARE_COMMAND = re.compile(r"[/$][a-zA-Z][\w:-]*")


def is_bare_command(prompt: str) -> bool:
    """Such as "/init", with no word on what is wanted."""
    return bool(_BARE_COMMAND.fullmatch(prompt))


def is_new_request(prompt: str, work: str, answer: str) -> bool:
    """For a prompt after a finished turn. `work` is what was asked and edited, `answer` the agent's last words."""
    if is_small_talk(prompt) or is_bare_command(prompt) or f"\n{prompt[:RETYPED_CHARACTERS]}" in f"\n{work}":
        return False
    opening = _after(_COURTESY, prompt[:OPENING_CHARACTERS].lower().replace("’", "'").strip())
    if _CHANGE_OF_SUBJECT.match(opening):
        return True
    request = _after(_ASKING, opening)
    sentence = re.split(r"[.?!:]\s|\n", request, maxsplit=1)[0]
    is_order = bool(_ORDER.match(request))
    if _REPLY.match(request) or _POINTS_BACK.search(sentence) or _WRAPS_UP.match(sentence):
        return False
    if _PASTED_OUTPUT.match(request) or (not is_order and _REPORTS.search(sentence)):
        return False
    subject = {stem for stem in stems_of(request) - everyday_stems() if not stem.isdecimal()}
    in_work, in_answer = subject & stems_of(work), subject & stems_of(answer)
    if is_order:
        return 2 * len(in_work | in_answer) < len(subject)
    if answer.rstrip(" *_\n").endswith(("?", "？")):
        return False
    enough = 2 if request.startswith(("how ", "what ", "where ", "why ", "which ")) else 3
    return len(subject) >= enough and not in_work and 4 * len(in_answer) < len(subject)


def _after(pattern: re.Pattern[str], text: str) -> str:
    return text[found.end() :] if (found := pattern.match(text)) else text
