"""Takes out links, mail addresses, long numbers and ticket references. Each is new every time."""

import re

_LINK = r"(?:https?://|www\.|mailto:|cid:)[^\s<>]*[^\s<>.,;:!?)\]]"
_ADDRESS = r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+"
# Cards, accounts and telephones, whose digits come in groups.
_GROUPED = (
    r"(?<![\w.,$£€])(?:[A-Z]{2}\d\d(?: [A-Z\d]{4}){2,7}(?: \d{1,3})?"
    r"|\+?\(?\d(?:[ ()-]{0,2}\d){8,24})\b"
)
_CODE = (
    r"(?<![\w.,$£€/-])(?:#\d[\w-]*|#?(?=(?:[A-Za-z_/-]{0,12}\d){5})[A-Za-z\d][\w/-]*+(?![.,]\d)"
    r"|[A-Z]{2,8}-\d{3,})"
)
_REFERENCE = re.compile(rf"<?(?:{_LINK}|{_ADDRESS})>?|{_GROUPED}|{_CODE}")
_GAP = "\0"
_NOUN = r"ticket|case|ref|reference|incident|request|id|no|nr|number|order|account|tel|phone|link|url|e-?mail"
# A reference that stands alone takes its caption with it, as in "[Ticket #482913]" or "Order no: 4711".
_CAPTIONED = re.compile(
    rf"[\[(][\w .:#-]{{0,30}}{_GAP}[\w .:#{_GAP}-]{{0,12}}[\])]:?"
    rf"|(?:^|(?<=[.?!,;] ))(?:(?:\w+ ){{0,2}}(?:{_NOUN})\.?(?: is)? ?[:#]?|(?:\w+ ){{0,2}}\w+ ?[:#]) ?{_GAP}"
    r" ?(?:$|[.,:|–-])"
    rf"|^(?:{_NOUN})\.? ?[:#]? ?{_GAP}",
    re.IGNORECASE | re.MULTILINE,
)
_PREFIXES = re.compile(
    r"(?:\s*(?:(?:re|fwd?|aw|wg|tr|rv|sv|subject)(?:\[\d+\])? ?:|\[(?:ext\w*|spam|secure)[\w ]{0,12}\]:?))+",
    re.IGNORECASE,
)
_EMPTY_SUBJECT = re.compile(
    r"\W*(?:(?:a|quick|urgent|general|your|my|new|customer|support) )*(?:question|query|[ei]nquiry|help"
    r"|request|message|problem|issue|urgent|no subject|hello|hi|support|contact form|frage|anfrage)s?\W*\n",
    re.IGNORECASE,
)


def without_references(text: str) -> str:
    marked, count = _REFERENCE.subn(_GAP, text)
    if count:
        text = re.sub(rf" ?{_GAP}", "", _CAPTIONED.sub("", marked)).lstrip(" :|–-")
    for opening in (_PREFIXES, _EMPTY_SUBJECT):
        if found := opening.match(text):
            text = text[found.end() :]
    return text
