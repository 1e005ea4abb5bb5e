"""The text that a reader sees in a Word file: its page headers, its body and its footers."""

import re
from collections.abc import Iterator
from typing import IO
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from noneof.errors import UnreadableError

_MOST_XML_BYTES = 50_000_000
_PARTS = ("header", "document", "footer")
_MARKS = {"br": "\n", "cr": "\n", "tab": "\t", "ptab": "\t", "noBreakHyphen": "-"}
# Formatting, tracked deletions, and the second copy of a text box that older programs show.
_UNSEEN = {"pPr", "rPr", "del", "moveFrom", "Fallback"}


def word_text(stream: IO[bytes]) -> str:
    archive = ZipFile(stream)
    sizes = {part.filename: part.file_size for part in archive.infolist()}
    if sum(size for name, size in sizes.items() if name.endswith(".xml")) > _MOST_XML_BYTES:
        raise UnreadableError(f"it unpacks to over {_MOST_XML_BYTES // 10**6} MB of text; split it")

    def parts(kind: str) -> list[Element]:
        names = (name for name in sorted(sizes) if re.fullmatch(rf"word/{kind}\d*\.xml", name))
        return [fromstring(archive.read(name)) for name in names]

    if not any(re.match(r"word/document", name) for name in sizes):
        raise UnreadableError("the file is damaged, or is no Word file; save it again")
    styles = (style for part in parts("styles") for style in part.iterfind("{*}style"))
    hiding = {_attribute(style, "styleId") for style in styles if _is_hidden(style, set())}
    texts = ("".join(_shown(part, hiding)) for kind in _PARTS for part in parts(kind))
    # The first page and the even ones often repeat the header of the others.
    return "".join(dict.fromkeys(texts))


def _shown(element: Element, hiding: set[str | None]) -> Iterator[str]:
    name = _name(element.tag)
    if name in _UNSEEN or (name == "r" and _is_hidden(element, hiding)):
        return
    yield (element.text or "") if name == "t" else _MARKS.get(name, "")
    for child in element:
        yield from _shown(child, hiding)
    yield "\n\n" * (name == "p")


def _is_hidden(element: Element, hiding: set[str | None]) -> bool:
    if (vanish := element.find("{*}rPr/{*}vanish")) is not None:
        return _attribute(vanish, "val") not in ("0", "false", "off")
    style = element.find("{*}rPr/{*}rStyle")
    return style is not None and _attribute(style, "val") in hiding


def _attribute(element: Element, name: str) -> str | None:
    return next((value for key, value in element.items() if _name(key) == name), None)


def _name(tag: str) -> str:
    return tag.rpartition("}")[2]
