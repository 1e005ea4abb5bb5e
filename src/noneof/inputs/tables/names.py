"""What a column's name, and its cells, say about its role."""

import re
from collections import Counter
from collections.abc import Sequence

# Starts the name of a sheet's column that has none.
UNNAMED = "unnamed column "
# The first name of each role wins over the others.
USUAL = {
    "text": "text texts sentence message body content utterance query question review comment "
    "description tweet input prompt request texte texto",
    "path": "path file filename filepath image imagepath document pdf audio",
    "label": "label labels class category intent target topic tag type sentiment labeltext "
    "labelname classname queue kategorie catégorie categoría",
    "id": "id uid uuid idx rowid docid documentid messageid ticketid ticketno ticketnumber",
    "words": "words",
    "boxes": "boxes bboxes bbox",
    "group": "",
    "vector": "",
    "picked": "pickedbymonitor pickedforreview",
    "page": "pagenumber",
}
SUBJECTS = {"subject", "title", "summary", "headline", "shortdescription", "betreff", "titel"}
SUBJECTS |= {"objet", "titre", "asunto", "título", "oggetto", "titolo", "onderwerp", "assunto"}
OWNERS = {"customer", "client", "user", "ticket", "email", "mail", "review", "message", "support"}
# Names that tell the role more surely than the other usual ones, also as a longer name's last word.
_SURE = {
    "text": {"text", "message", "body"},
    "label": {"label", "class", "category", "intent"},
}
_VAGUE = {
    "text": {"comment", "description", "review", "request", "input", "prompt"},
    "label": {"type", "tag", "topic", "queue"},
}
# Names that count only where nothing better is there.
_POSSIBLE = {
    "text": {"comment", "description", "question", "review", "feedback", "complaint", "inquiry"}
    | {"enquiry", "comments", "messages", "questions", "reviews", "queries", "nachricht"},
    "label": set(),
}
_NOT_THE_SENDER = {
    "agent",
    "error",
    "internal",
    "system",
    "status",
    "auto",
    "staff",
    "predicted",
    "sub",
}
_WORD = re.compile(r"[\u3040-\u9fff\u0e00-\u0e7f]|(?<![\w-])[^\W\d_]{2,}(?![\d_-])")


def plain_name(column: str) -> str:
    return re.sub(r"[\W_]+", "", column.casefold()) or column


def repeated(column: str, time: int) -> str:
    return f"{column} ({time})" if column and time > 1 else column


def told_apart(header: Sequence[str]) -> list[str]:
    """Jira gives each value of a field a column, and all of them one name."""
    seen, names = Counter[str](), []
    for column in header:
        seen[column] += 1
        names.append(repeated(column, seen[column]))
    return names


def is_name(cell: str) -> bool:
    """Whether a cell could be the name of a column."""
    return len(cell) < 40 and len(cell.split()) <= 3 and not re.search(r"[?!]|^[\d\W]*$", cell)


def rank(column: str, role: str) -> int:
    """How surely a name stands for the text or the label. At 0 it does not."""
    name, usual = plain_name(column), USUAL[role].split()
    if name in usual:
        return 5 if name == usual[0] else 2 if name in _VAGUE[role] else 4
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).casefold())
    if not words or not is_name(column) or name in USUAL["picked"].split():
        return 0
    if words[-1] in _SURE[role]:
        return 1 if _NOT_THE_SENDER & set(words) else 3
    return int(words[-1] in _POSSIBLE[role])


def wordiness(cells: Sequence[object]) -> float:
    """The mean number of words in a column's filled cells. Codes and numbers have none."""
    texts = [cell[:500] for cell in cells if isinstance(cell, str) and cell.strip()]
    return sum(len(_WORD.findall(text)) for text in texts) / max(len(texts), 1)
