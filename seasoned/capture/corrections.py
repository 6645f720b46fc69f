"""Telling a correction from a new request, without a model.

A false correction costs the user a review, so only unmistakable wording counts, and only near the start of a prompt.
"""

import re

OPENING_CHARACTERS = 300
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


def is_correction(prompt: str, task_is_over: bool = False) -> bool:
    """For a prompt that follows some work by the agent."""
    opening = prompt[:OPENING_CHARACTERS].lower().replace("’", "'").partition("```")[0].strip()
    return bool(_OBJECTS.search(opening) or (not task_is_over and _RULES.search(opening)))


def is_small_talk(prompt: str) -> bool:
    """Whether the prompt asks for nothing new."""
    return len(prompt) < 60 and bool(_SMALL_TALK.fullmatch(prompt.lower()))
