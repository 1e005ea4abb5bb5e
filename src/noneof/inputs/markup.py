"""HTML to the text that a reader would see."""

import html
import re

from selectolax.lexbor import LexborHTMLParser

_TAG = re.compile(
    r"</?(?:html|body|head|div|p|br|span|a|b|i|u|em|strong|font|table|t[dr]|[uo]l|li|img|h[1-6r]"
    r"|pre|blockquote|o:p)(?:\s+[\w-]+\s*=[^<>]{0,2000})?\s*/?>",
    re.IGNORECASE,
)
# Parsing takes time in the square of the depth, and the windows are full long before this.
_MOST_TAGS = 20_000
_ENTITY = re.compile(r"&#?\w{2,8};")
_UNSEEN = (
    "head, script, style, template, noscript, [hidden], [style*='display:none' i], "
    "[style*='display: none' i], [style*='visibility:hidden' i], [style*='visibility: hidden' i]"
)
_BLOCKS = (
    "p, div, tr, li, table, hr, pre, h1, h2, h3, h4, h5, h6, section, article, header, footer, dl, "
    "dt, dd, blockquote, address, aside, caption, center, details, summary, fieldset, legend, "
    "figure, figcaption, form, main, nav, ol, ul, option, button, textarea"
)
# Where mail programs put a signature, and the message that is answered.
_SIGNATURES = ".gmail_signature, .moz-signature, #Signature, #AppleMailSignature"
_QUOTES = "blockquote[type=cite], blockquote.gmail_quote, .gmail_quote blockquote, .yahoo_quoted"
# HTML starts with a tag, at most under a subject line, or ends with a closing one.
_PAGE_START = re.compile(r"(?:[^\n<]{0,300}\n)?\s*<[!?a-z]", re.IGNORECASE)
_PAGE_END = re.compile(r"</(?:div|p|body|html|table|blockquote|span|font)>\Z", re.IGNORECASE)
# A parser would take all that follows one of these for its content.
_ENCLOSING = re.compile(
    r"<(script|style|title|textarea|template|noscript|iframe|xmp|plaintext|select)\b", re.IGNORECASE
)


def with_mentioned_tags_escaped(text: str) -> str:
    """A plain text may speak of tags or show code. Only what merely formats it stays markup."""
    if "<" not in text:
        return text
    if _PAGE_START.match(text) or _PAGE_END.search(text.rstrip()[-20:]):
        closed = set(re.findall(r"</(\w+)", text.lower()))
        return _ENCLOSING.sub(
            lambda tag: tag[0] if tag[1].lower() in closed else html.escape(tag[0]), text
        )
    return re.sub("<", lambda at: "<" if _TAG.match(text, at.start()) else "&lt;", text)


def without_markup(text: str) -> str:
    """A text that is not HTML stays as it is, angle brackets and all."""
    if _TAG.search(text):
        return visible_text(text)
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def visible_text(page: str) -> str:
    """Quotes and signatures get the marks that they have in plain mail."""
    tree = LexborHTMLParser("<".join(page.split("<", _MOST_TAGS)[:_MOST_TAGS]))
    for node in reversed(tree.css(_UNSEEN)):
        node.decompose()
    for selector, gap in {_BLOCKS: "\n", "br": "\n", "td, th": " ", _SIGNATURES: "\n-- \n"}.items():
        for node in tree.css(selector):
            node.insert_before(gap)
            if selector == _BLOCKS:
                node.insert_after(gap)
    while quote := tree.css_first(_QUOTES):
        lines = quote.text().strip().splitlines()
        quote.replace_with("".join(f"\n> {line}" for line in lines) + "\n")
    lines = [line.strip() for line in (tree.body.text() if tree.body else "").splitlines()]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
