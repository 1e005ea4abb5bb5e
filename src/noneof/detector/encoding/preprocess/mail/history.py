"""Takes off the earlier messages that a reply quotes. A bare forward becomes what it forwards."""

import re

from noneof.detector.encoding.preprocess.mail.footers import without_signature
from noneof.detector.encoding.preprocess.tidy import without_courtesy

_WROTE = (
    r"wrote|writes|said|schrieb|a écrit|escribió|ha scritto|escreveu|schreef|skrev"
    r"|napisał|(?:на)?писал|写道"
)
_FORWARDED = (
    r"forwarded (?:message|by)|weitergeleitete|message (?:transféré|réexpédié)|mensaje reenviado"
    r"|messaggio inoltrato|mensagem encaminhada|doorgestuurd|пересылаемое"
)
_ORIGINAL = (
    r"(?:original|previous|earlier|quoted|reply) (?:message|mail|e-mail|text)|ursprüngliche nachricht"
    r"|originalnachricht|message d'origine|mensaje original|messaggio originale|mensagem original"
    r"|oorspronkelijk bericht|исходное сообщение"
)
_FIELD = (
    r"from|to|cc|sent|date|subject|reply-to|importance|von|an|gesendet|datum|betreff|de|à|envoyé|objet"
    r"|para|enviad[oa](?: el| em)?|fecha|asunto|assunto|da|a|inviato|data|oggetto|van|aan|verzonden"
    r"|onderwerp|от|кому|отправлено|дата|тема"
)
_HEADER_LINE = rf"[ *]{{0,4}}(?:{_FIELD}) ?:.*\n"
_DATE_OR_ADDRESS = r"(?=.{0,200}(?:\d\d|@))"
_START = re.compile(
    "|".join(
        [
            rf"^[-_= *]{{0,40}}(?:begin |anfang der |début du )?(?:{_FORWARDED}|{_ORIGINAL})[^\n.?]{{0,60}}$",
            rf"(?<!-)-{{3,40}} ?(?:{_FORWARDED}|{_ORIGINAL})[^\n-]{{0,60}}-*",
            r"^.{0,60}(?:reply|type|write)[^\n]{0,30} above this line.*",
            rf"^{_DATE_OR_ADDRESS}(?:(?:on|am|le|el|il|em|op) .{{0,200}}\n)?"
            rf".{{0,200}}\b(?:{_WROTE}).{{0,100}}[:：][ -]*$",
            r"(?<=[.?!] )On \w[^\n?]{0,30}\d\d[^\n?]{0,150} wrote:",
            r"^\d[\d/.-]{7,9}[ ,].{0,100}@.{0,60}:$",
            rf"^(?=(?:{_HEADER_LINE}){{3}})",
        ]
    ),
    re.IGNORECASE | re.MULTILINE,
)
_HEADERS = re.compile(rf"\s*(?:{_HEADER_LINE}\s*)+", re.IGNORECASE)
_QUOTED = re.compile(r"^ {0,3}>(?![=\d]) ?(.*)\n?", re.MULTILINE)
_RULE = re.compile(r"^[-_=* ]{8,}$", re.MULTILINE)
_PASSED_ON_SUBJECT = re.compile(r"\s*(?:fwd?|wg|tr|rv|enc)\s?:.*", re.IGNORECASE)
# All that a person may write who only passes a message on.
_POINTING = re.compile(
    r"(?:\W|\b(?:fyi|fya|please|pls|see|below|attached|handle|forward\w*|can|could|you|your|yours|take|a"
    r"|look|at|into|this|it|one|for|the|to|message|e?mail|customer|client|from|team|deal|with|advise"
    r"|information|attention|thanks|hi|hello|all|zur|info|bitte|siehe|unten|pour|voir|ci|dessous)\b)*+",
    re.IGNORECASE,
)
_ANSWERS = (
    r"answer|repl(?:y|ies|ied)|respon[sd]|comment|antwo+r[td]|kommentar|réponse|répond|respuesta|rispost"
    r"|respost|svar|vastau|odpowied|odpově|ответ|回复|回答|答复"
)
_INSIDE = (
    r"below|in-?line|underneath|beneath|in (?:red|blue|green|bold|caps|the text)|(?:under|after|next to"
    r"|between) (?:your|each|the)|unten|im text|in rot|ci-dessous|en rouge|abajo|continuación|sotto|abaixo"
    r"|hieronder|nedan|nedenfor|alla\b|poniżej|níže|ниже|如下|下面|下方|以下"
)
# A sentence by which the sender says that they wrote into the mail that they quote.
_ANSWERS_INSIDE = re.compile(
    rf"(?:^|(?<=[.!?,] ))(?:(?=[^\n.!?]{{0,60}}?(?<!your )(?:{_ANSWERS}))(?=[^\n.!?]{{0,90}}?(?:{_INSIDE}))"
    r"[^\n.!?]{1,120}[.!]?|(?:please )?see (?:below|in-?line)\W?) *$",
    re.IGNORECASE | re.MULTILINE,
)
_MOST_FORWARDS = 5
_QUOTED_BLOCK = re.compile(r"(?:^ {0,3}>(?![=\d]).*\n?)+", re.MULTILINE)
_TECHNICAL = re.compile(r"[{}=\\]|\w\(|\w_\w|[a-z]\.[A-Z]\w|Exception|\b(?i:error)[: ]+[A-Z\d]")


def with_pasted_lines_unquoted(text: str) -> str:
    """People also put > before an error or code. No line says who wrote that, and it is their point."""
    if ">" not in text:
        return text
    end = start.start() if (start := _START.search(text)) else len(text)

    def unquoted(block: re.Match[str]) -> str:
        lines = re.sub(r"(?m)^[> ]+", "", block[0])
        before, after = text[max(block.start() - 200, 0) : block.start()], text[block.end() : end]
        is_inside = bool(before.strip()) and bool(after[:200].strip())
        pasted = before.rstrip().endswith(":") or is_inside or _TECHNICAL.search(lines)
        return lines if pasted and not _HEADERS.match(lines) else block[0]

    return _QUOTED_BLOCK.sub(unquoted, text[:end]) + text[end:]


def without_history(text: str, cautious: bool = False) -> str:
    for _ in range(_MOST_FORWARDS):
        if "\n" not in text and "wrote:" not in text and "---" not in text:
            break
        own, earlier = _parted(text)
        if not earlier.strip():
            return own
        if not only_points(own):
            has_answers = cautious and _ANSWERS_INSIDE.search(own)
            return _with_answers(own, earlier, text) if has_answers else own
        subject = _PASSED_ON_SUBJECT.match(own)
        text = f"{subject[0]}\n\n{earlier}" if subject else earlier
    return text


def only_points(own: str) -> bool:
    subject = _PASSED_ON_SUBJECT.match(own)
    note = own[subject.end() :] if subject else own
    return bool(_POINTING.fullmatch(without_courtesy(note.partition("\n--")[0])))


def _with_answers(own: str, earlier: str, text: str) -> str:
    """Unless quote marks tell them from the questions, the whole quoted mail must be read."""
    rest = _ANSWERS_INSIDE.sub("", own)
    quote = _QUOTED.search(text)
    if quote and _QUOTED.sub("", text[quote.start() :]).partition("\n--")[0].strip():
        return rest
    return f"{without_signature(rest, cautious=True)}\n\n{_parted(earlier)[0]}"


def _parted(text: str) -> tuple[str, str]:
    """What the sender wrote, and the message before it without its headers and quote marks."""
    start = _START.search(text)
    above, below = (text[: start.start()], text[start.end() :]) if start else (text, "")
    if _QUOTED.match(below.lstrip("\n")):
        # An answer may stand under the lines that it quotes, or between them.
        above, below = above + below, ""
    earlier = "\n".join(_QUOTED.findall(above)) or below
    headers = _HEADERS.match(earlier)
    own = _RULE.sub("", _QUOTED.sub("", above)) if earlier else above
    return own.strip(), earlier[headers.end() if headers else 0 :].strip()
