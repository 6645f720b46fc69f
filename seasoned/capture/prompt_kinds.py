"""Tells, without a model, whether a prompt is a correction, a follow-up to the work in hand, or a new request."""

import re

from seasoned.recall.words import everyday_stems, stems_of

CORRECTION_CHARACTERS = 300
_FILLER = r"(?:(?:hm+|oh|ugh|wait|hey|ok(?:ay)?|actually|sorry|but|again|please|also)\b[\s,.!:-]*)*"
_ONLY_AN_ANSWER = r"""(?:no\s+)?(?:
    thank | (?:that|it)(?:'?s|\ is)\ (?:all|it|fine|ok|good|great|perfect|enough|right)
  | i'?m\ (?:good|done|fine)
  | not\ (?:now|yet|needed) | need | go\ ahead | leave\ it | looks\ good | all\ good | nothing
  | i\ (?:don'?t|do\ not|haven'?t|have\ not|didn'?t)\ (?!want|ask|mean)
)"""

# Wording that can only be about what the agent just did, or about how things are done here.
_OBJECTS = re.compile(
    rf"""
    ^{_FILLER}(?:
        (?:no+|nope)(?:\s*[,.!:;—–]|\s+-)+\s*(?!{_ONLY_AN_ANSWER})\w+\W+\w
      | no\ (?:don'?t|do\ not|use|not|you|we)\b
      | (?:wrong|incorrect)(?:\s*[,.!:;—–-]|\ (?:file|folder|directory|command|branch|approach|way|place)\b)
      | not\ (?:like\ that|that\b|what\ i|quite\b)
      | (?:undo|revert)\ (?:that|this|it|those|what\ you|your)\b
      | stop(?:\s*[,.!]+\s*\w|\ (?:using|doing|adding|editing|changing|running|touching|trying|making)\b)
      | why\ (?:did|would|are)\ you\ (?!think|say|choose)
      | correction\s*:
      | (?:we\ )?(?:always\ |only\ |never\ |don'?t\ )?use\ (?:\S+\ ){{1,4}}(?:here|in\ this\ (?:repo|project|codebase))
      | 不[对對](?![称稱等外])|不是这样|不是這樣|错了|錯了|你弄错|不[,，]|違う|違います|そうじゃな
    )
    | \b(?:that|this)(?:'?s|\ is|\ was)\ (?:wrong|incorrect|not\ (?:right|correct|how\ we|what\ i\b))
    | \bi\ (?:already\ |just\ )?(?:told\ you|asked\ you\ (?:not\ )?to|didn'?t\ ask|said\ (?:not\ to|to|use|don'?t|no)\b)
    | \bi\ (?:don'?t|do\ not|didn'?t)\ want\ you\ to\b
    | \byou\ (?:forgot|broke|ignored|misunderstood|should\ have\ \w+ed|should(?:n'?t|\ not|\ never)\b
        |must\ (?:not|never)|(?:used|edited|changed|ran)\ the\ wrong|were(?:n'?t|\ not)\ supposed)
    """,
    re.VERBOSE,
)
# A rule about how to work: a correction in the middle of a task, but perhaps a request once the task is over.
_RULES = re.compile(
    rf"""
    ^{_FILLER}(?:
        (?:don'?t|do\ not|never)\ (?!forget|worry|mind|know|bother|think|see|care|understand)\w
      | (?:use|run|try|put|call)\ [^\n]{{1,80}}?(?:\binstead\b|,\ not\ |\ not\ \w+\W*$|\brather\ than\b)
      | use\ [^\s]+(?:\ please)?\W*$
      | always\ (?:use|run|put|call)\b
      | (?:in\ this\ \w+,?\ |here,?\ )?we\ (?:
            (?:always|never|don'?t|do\ not)\ (?:use|run|edit|commit)\b | use\ [^\n]{{1,60}}?\b(?:not|here|instead)\b
        )
      | 不要|别用|別用
    )
    """,
    re.VERBOSE,
)
_SMALL_TALK = re.compile(
    r"(?:(?:hi|hello|hey|thanks|thank you|thx|ok|okay|yes|yep|sure|great|good|nice|perfect|cool|lgtm|looks good|please"
    r"|go on|go ahead|keep going|continue|proceed|done|bye|and|now|(?:commit|push)(?: it| this| that)?"
    r"|yeah|just|then|let'?s|do(?: it| this| that)?|go with|try again|option|\d\d?|[a-d]|exit|quit|clear"
    r"|继续|好的|可以|谢谢)\b\W*)+"
)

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


def is_correction(prompt: str, task_is_over: bool = False) -> bool:
    """For a prompt that follows some work by the agent."""
    opening = prompt[:CORRECTION_CHARACTERS].lower().replace("’", "'").partition("```")[0].strip()
    return bool(_OBJECTS.search(opening) or (not task_is_over and _RULES.search(opening)))


def is_small_talk(prompt: str) -> bool:
    """Whether the prompt asks for nothing new."""
    return len(prompt) < 60 and bool(_SMALL_TALK.fullmatch(prompt.lower()))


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
