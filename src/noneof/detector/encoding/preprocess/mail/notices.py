"""Takes off a gateway's warning above a mail and a legal notice under it, by their form.

Each is a paragraph of its own at the text's edge, in which nobody speaks for themselves or asks anything.
"""

import re

from noneof.detector.encoding.preprocess.mail.footers import LEGAL, PERSONAL, SIGN_OFF

_PARAGRAPHS = re.compile(r"\n[ \t]*\n\s*")
_RULE = re.compile(r"\A\s*[-_=*~#]{5,}\s*$", re.MULTILINE)
# A heading in capitals, or brackets, stars or a sign around the start.
_HEADED = re.compile(
    r"\s*(?:[\[*!=⚠❗🔒]|[^\W\da-z]{4}[^a-z\n]{0,40}?(?:[:!\]*]| [-–|] )|\w+(?: \w+)? ?[:!]\s)"
)
# What any such warning is about: the mail, where it came from, what is in it, and the care to take.
_TOPICS = [
    re.compile(words, re.IGNORECASE)
    for words in (
        r"\b(?:e-?)?mail|\bmess?a[gj]|nachricht|courriel|correo|bericht|sender|absender|afzender|expéditeur|remitente|mittente",
        r"extern|estern|extérieur|outside|außerhalb|ausserhalb|buiten|fuera|unknown|unbekannt|unfamiliar|stranger"
        r"|unverified|untrusted|internet|first time|rarely|seldom|often get"
        r"|not (?:come|sent) from|\bbeyond\b"
        r"|not an? (?:internal|colleague|employee)|address book|our (?:organi|compan)",
        r"\blinks?\b|\bliens?\b|enlace|click|klick|klik|cliqu|\bclic|attach|anh[aä]ng|bijlage|jointe|adjunt|allegat"
        r"|\bfiles\b|password|credential",
        r"caution|\bcare\b|careful|cautious|vigilan|alert|beware|warn|\bsafe|harm|phish|suspici|trust|recogni[sz]e"
        r"|verify|think|vorsicht|achtung|vertrau|attenti|attenzi|prudent|precauci|cuidado|let op"
        r"|\bwhy this|security|\bscam|fraud|\bpause\b",
    )
]
_TOPICS_OF_A_WARNING = 3
_TO_THE_READER = re.compile(r"\b(?:[Yy]our?|Sie|vous|[Dd]o not|[Dd]on't|[Nn]ever|before)\b")
_CODE = re.compile(r"[{}<>\\]|\w\(|\w\.[A-Z]\w+\.|[a-z][A-Z]\w+[A-Z]")
# Teams, Google and Zoom end an invitation with a block that says how to join.
_HOW_TO_JOIN = re.compile(
    r"^_{40,200}\s+Microsoft Teams|-::~:~::~:~|^(?:Invitation from Google Calendar|Join Zoom Meeting)",
    re.M,
)
_LONGEST_BANNER = 600
# The subject, and a banner of two paragraphs.
_FIRST_PARAGRAPHS = 3
# Code, numbers and quotations are the writer's own matter.
_NOT_PROSE = re.compile(
    r"[{}<>=\\§]|\w\(|U\.?S\.?C|(?:[Ss]ection|Art\w*\.?) \d"
    r"|^\W*P\.?S\b|^\s*[\"“„'«]|^\s*\d+[.)]"
)
_OF_THIS_MAIL = re.compile(
    r"\b(?:this|these|diese\w?|ce|cet|este|questo|dit|deze) (?:\w+ ){0,2}(?:e-?mail|messag|communicat|transmi"
    r"|correspondence|note\b|missive|nachricht"
    r"|mitteilung|courriel|mensa[jg]e|correo|bericht)|\bhere(?:in|of)\b"
    r"|\b(?:above|foregoing|preceding) (?:text|message|information|content)"
    r"|\b(?:text|message|information) above",
    re.IGNORECASE,
)
# A bug report may speak of "this message", but hardly of these.
_OF_THIS_LETTER = re.compile(
    r"\bthis (?:\w+ )?(?:e-?mail|correspondence|communication|transmission)\b|\bherein\b", re.I
)
_WE_ASK = re.compile(
    r"\b(?:we|our|us|wir|unser\w*|nous)\b.*\b(?:need|want|cannot|can't|would like)\b", re.IGNORECASE
)
_FEWEST_NOTICE_WORDS = 18
_FEWEST_OWN_WORDS = 3


def without_notices(text: str) -> str:
    text = _HOW_TO_JOIN.split(text, 1)[0].strip() or text
    paragraphs = _PARAGRAPHS.split(text.strip())
    head, rest = paragraphs[:_FIRST_PARAGRAPHS], paragraphs[_FIRST_PARAGRAPHS:]
    kept = [_without_a_banner(each, n + 1 < len(paragraphs)) for n, each in enumerate(head)] + rest
    kept = list(filter(None, kept))
    while len(kept) > 1 and _is_a_notice(kept[-1], "\n\n".join(kept[-3:-1])):
        kept.pop()
    is_changed = kept != paragraphs and len(" ".join(kept).split()) >= _FEWEST_OWN_WORDS
    return "\n\n".join(kept) if is_changed else text


def _without_a_banner(paragraph: str, is_followed: bool) -> str:
    """Some gateways leave no empty line under it."""
    if is_followed and _is_a_banner(paragraph):
        return ""
    first, _, rest = paragraph.partition("\n")
    ends = first.rstrip(" *]").endswith((".", "!")) or first.rstrip().endswith(("]", "*"))
    return rest if rest and ends and _HEADED.match(first) and _is_a_banner(first) else paragraph


def _is_a_banner(block: str) -> bool:
    if (
        len(block) > _LONGEST_BANNER
        or PERSONAL.search(block.replace("?", ""))
        or _WE_ASK.search(block)
    ):
        return False
    about, whence, inside, care = (bool(topic.search(block)) for topic in _TOPICS)
    heading = _HEADED.match(block)
    signs = about + whence + inside + care + bool(heading)
    is_announced = (
        bool(heading) and block.rstrip(" *]").endswith((".", "!")) and not _CODE.search(block)
    )
    if (
        is_announced
        and (whence or care)
        and signs + bool(_TO_THE_READER.search(block)) >= _TOPICS_OF_A_WARNING
    ):
        return True
    return about and (whence or (care and inside)) and signs >= _TOPICS_OF_A_WARNING


def _is_a_notice(block: str, before: str) -> bool:
    is_prose = len(block.split()) >= _FEWEST_NOTICE_WORDS and not _NOT_PROSE.search(block)
    is_prose &= block.rstrip("\n -_*=").endswith(".")
    if (
        not is_prose
        or PERSONAL.search(block)
        or _WE_ASK.search(block)
        or before.rstrip().endswith(":")
    ):
        return False
    last = before.rpartition("\n")[2]
    is_signed = bool(SIGN_OFF.search(f"\n{before[-300:]}\n"))
    is_set_off = bool(_RULE.match(block) or _RULE.match(last))
    legal_words = len({word.lower() for word in LEGAL.findall(block)})
    of_this_mail = bool(_OF_THIS_MAIL.search(block))
    return (
        is_signed
        or bool(_OF_THIS_LETTER.search(block))
        or (of_this_mail and (legal_words >= 2 or is_set_off))
        or legal_words >= 4 - 2 * is_set_off
    )
