"""Tells a mail that only covers its attachment from one that says something itself.

In doubt it is taken to say something. If that is too little, it is flagged, and a person sees it.
"""

import re

from noneof.detector.encoding.preprocess.tidy import without_courtesy
from noneof.inputs.decoding import UNSPACED
from noneof.inputs.mail.enclosures import POINTS_TO_ONE

_EMPTY = """
a about all an and any anything are as at below by can contact contains could details do else
enquiry fax file files find for from further have hello help here herewith hesitate hi i if image in
information inquiry is it kindly know let letter look m mail matter me message more my need new no
not note of on open our please question questions re fw fwd read regarding request see send sending
sent subject take team thank thanks that the this to us ve we will with would you your document
documents doc form copy get outlook ios android
anfrage anliegen aw bei beachten bitte brief das datei dem den der die dokument ein eine einen
erhalten finden fragen guten hallo ich ihnen im mein meine meinen mit nachricht schreiben sende sie
siehe tag unser unsere vom wg bonjour ci courrier demande fichier la le lettre ma mon pièce trouver
veuillez voir vous archivo carta el envío hola mi por favor solicitud ver lettera mia richiesta
trova vedi de zie mijn
"""
_WORDS_THAT_SAY_NOTHING = frozenset(_EMPTY.split())
_WORD = re.compile(rf"[{UNSPACED}]{{2,4}}|[^\W\d_]+")
_BY_A_SCANNER = re.compile(r"\bscan(?:ned)? (?:\w+ )?(?:from|von|de)\b", re.IGNORECASE)
# One word is a topic at most, and two can be a request, as "Card stolen" is.
_WORDS_OF_A_REQUEST = 2


def only_covers(subject: str, body: str) -> bool:
    """A scanner's mail has its name and its settings, which are no request either."""
    if _BY_A_SCANNER.search(subject) and not re.search(r"\?|\b(?:I|my|not)\b", f"{subject} {body}"):
        return True
    words = _WORD.findall(f"{subject} {without_courtesy(body)}".casefold())
    own = {word for word in words if not POINTS_TO_ONE.search(word)} - _WORDS_THAT_SAY_NOTHING
    return len(own) < _WORDS_OF_A_REQUEST
