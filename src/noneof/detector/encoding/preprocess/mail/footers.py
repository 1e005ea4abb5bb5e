"""Takes off signatures, legal notices, and the banners that mail systems add."""

import re

from noneof.detector.encoding.preprocess.tidy import GOODBYE, OPENING, THANKS

SENTENCE_END = re.compile(r"(?<=[.!?。])\s+|\n\s*")
_BANNER = re.compile(
    r"^\W{0,9}(?:sent (?:from|with|via|using) (?:my |an? )?(?:\w+ )?(?:i?phone|ipad|android|samsung|galaxy"
    r"|outlook|mail|mobile|smartphone|blackberry|huawei|proton)[\w ]{0,30}\W*|get outlook for .{0,80}"
    r"|von meinem .{1,30} gesendet\W*|envoyé (?:de|depuis) mon .{1,30}|enviado d\w+ (?:mi|meu) .{1,30}"
    r"|(?:please )?(?:consider|think|save)[^\n]{0,50}(?:before|when|not) (?:you )?print.{0,40}"
    r"|(?:(?:caution|warning|external|notice)[^\n]{0,12})?this (?:e-?mail|message) (?:originated|came|comes"
    r"|was sent|is) from (?:outside|an external).*|you don't often get email from .*"
    r"|(?:this (?:e-?mail|message) (?:has been|was) )?(?:scanned|checked) (?:for viruses|by) .{0,100}"
    r"|(?:to unsubscribe|you (?:are receiving|received) this (?:e-?mail|message) because).*)$",
    re.IGNORECASE | re.MULTILINE,
)
LEGAL = re.compile(
    r"confiden[tc]|privileg|intended|recipient|addressee|sender|in error|by mistake|disclos|prohibit"
    r"|unauthori[sz]|liab|responsib|virus|malware|registered|regulated|disclaim|attach|unlawful|monitor"
    r"|opinions?\b|views\b|distribut|copy|delete|destroy|solely"
    r"|this (?:e-?mail|message|communication|transmission)"
    r"|unsubscribe|privacy|personal data|rights reserved|company n|\bvat\b|authori[sz]ed"
    r"|legal|\bltd\b|limited\b|geschäftsführ|afzender"
    r"|vertraulich|adressat|empfänger|absender|irrtümlich|weitergabe|diese (?:e-?mail|nachricht)"
    r"|amtsgericht|handelsregister|destinata|expéditeur|remitente|mittente|remetente|par erreur|por error"
    r"|per errore|ce (?:message|courriel)|este (?:mensaje|correo)|riservat|vertrouwelijk|geadresseerde",
    re.IGNORECASE,
)
# A notice speaks of the message, or of the company's standing. A complaint in legal words does not.
_NOTICE = re.compile(
    r"e-?mail|messag|communication|transmi|recipient|addressee|registered (?:in|office|no|number|under)"
    r"|regulated by|rights reserved|nachricht|handelsregister|amtsgericht|courriel|mensa[jg]e|correo|bericht",
    re.IGNORECASE,
)
# Quoted laws and version lists are in legal words too, but do not open by speaking of the mail.
_OF_THIS_MAIL = re.compile(
    r"\b(?:this|diese\w?|ce|cet|este|questo|questa|dit|deze) (?:\w+ )?(?:e-?mail|messag|communicat|transmi"
    r"|nachricht|courriel|mensa[jg]e|correo|bericht)|intended (?:recipient|solely|only)|addressee"
    r"|registered (?:in|office|no|number|under)|regulated by|handelsregister|amtsgericht|disclaimer",
    re.IGNORECASE,
)
PERSONAL = re.compile(r"\?|\b(?:I|[Mm][ye]|[Ii]ch|[Mm]ein\w*|[Jj]e|[Mm]on)\b")
_DELIMITER = re.compile(r"\n *(?:--|__|—) *\n")
SIGN_OFF = re.compile(
    rf"\n\W{{0,3}}(?:(?:(?:{THANKS})(?: again| in advance)?(?: (?:and|&))? ?)?(?:{GOODBYE})"
    rf"|{THANKS}|br|rgds|mfg)[ ,.!]*\n",
    re.IGNORECASE,
)
_CONTACT = re.compile(
    r"\w@\w|www\.|https?://|\+\d[\d ()-]{7}|\b(?:tel|phone|mobile|fax|[tmpf])\b\.?:? *[(+\d]| \| "
    r"|\b(?:ltd|inc|llc|gmbh|plc)\b",
    re.IGNORECASE,
)
_VERB = re.compile(r"\b(?:is|are|was|were|has|have|not|can|cannot|please|need|want)\b|n't")
_NAME = re.compile(
    r"(?:[^\W\d_a-z][\w.'’&-]* ?(?:(?:and|de|der|of|van|von|team) ?)*){1,5}(?:[,|–-]|\n)"
)
_FEWEST_LEGAL_WORDS = 3
_FOOTER_OPENING = 300
_MOST_LETTERS_A_LEGAL_WORD = 120
_LONGEST_FOOTER = 6000
_SIGNATURE_LINES = 16
_SIGNATURE_LINE_WORDS = 14


def without_footers(text: str, cautious: bool = False) -> str:
    text = _BANNER.sub("", text).strip()
    tail = max(len(text) - _LONGEST_FOOTER, 0)
    # A footer starts after the last thing that its sender asked, or said in the first person.
    tail = max((found.end() for found in PERSONAL.finditer(text, tail)), default=tail)
    starts = [gap for gap in SENTENCE_END.finditer(text, tail) if not _is_soft(text, gap)]
    for gap, following in zip(starts, [*starts[1:], None], strict=False):
        sentence, rest = text[gap.end() : following and following.start()], text[gap.end() :]
        if "\n\n" in gap[0]:
            sentence = rest.partition("\n\n")[0]
        legal_words = {word.lower() for word in LEGAL.findall(rest)}
        if len(legal_words) < _FEWEST_LEGAL_WORDS or not _NOTICE.search(rest):
            break
        enough = 2 if "\n\n" in gap[0] and len(sentence) > 100 else 1
        if len(LEGAL.findall(sentence)) >= enough and (not cautious or _is_notice(rest)):
            return text[: gap.start()].rstrip("\n -_*=")
    return text


def without_signature(text: str, cautious: bool = False) -> str:
    """Also a greeting on a line of its own, which may stand under a subject."""
    if "\n" not in text:
        return text
    # Only "-- " is sure to be a signature's mark. People draw other lines between their own words.
    rule = _DELIMITER.search(text)
    if rule and (rule[0] == "\n-- \n" or not PERSONAL.search(text, rule.end())):
        text = text[: rule.start()]
    for sign_off in SIGN_OFF.finditer(f"{text}\n", max(len(text) - _LONGEST_FOOTER, 0)):
        if _is_signature(text[sign_off.end() :]) and len(text[: sign_off.start()].split()) > 2:
            text = text[: sign_off.start()]
            break
    body, _, last = text.strip().rpartition("\n\n")
    is_contact = _CONTACT.search(last) and _is_signature(last) and not _VERB.search(last)
    if len(body.split()) > 2 and is_contact and (not cautious or _is_signed(body, last)):
        text = body
    lines = text.split("\n", 4)
    return "\n".join(line for line in lines if not _is_greeting(line.strip()))


def _is_notice(block: str) -> bool:
    is_dense = len(block) <= _MOST_LETTERS_A_LEGAL_WORD * len(LEGAL.findall(block))
    return is_dense and bool(_OF_THIS_MAIL.search(block, 0, _FOOTER_OPENING))


def _is_signed(body: str, last: str) -> bool:
    """A signature starts with a name, and no colon announces it."""
    return bool(_NAME.match(last)) and not body.rstrip().endswith(":")


def _is_greeting(line: str) -> bool:
    is_short = len(line) < 60 and (line.endswith(",") or len(line.split()) <= 2)
    return is_short and bool(OPENING.fullmatch(f"{line}\n"))


def _is_signature(block: str) -> bool:
    lines = list(filter(str.strip, block.split("\n", 2 * _SIGNATURE_LINES)))
    is_short = all(len(line.split()) <= _SIGNATURE_LINE_WORDS for line in lines)
    return len(lines) <= _SIGNATURE_LINES and is_short and not PERSONAL.search(block)


def _is_soft(text: str, gap: re.Match[str]) -> bool:
    """A line that was wrapped in the middle of a sentence."""
    return gap[0].count("\n") == 1 and text[gap.end() : gap.end() + 1].islower()
