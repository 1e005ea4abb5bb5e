"""The text of a file that has no pages: plain text, HTML, an office file, an e-invoice or an invitation."""

from collections.abc import Iterator
from typing import IO, Any

from noneof.errors import NoneofError, UnreadableError, first_line
from noneof.inputs.decoding import MAX_FILE_BYTES, decoded_lines
from noneof.inputs.e_invoice import invoice_text
from noneof.inputs.example import Example
from noneof.inputs.formats import OFFICE, SHEETS
from noneof.inputs.markup import visible_text
from noneof.inputs.word import word_text

_MOST_ROWS = 2000


def text_of(example: Example) -> str:
    suffix = example.suffix
    try:
        with example.open() as stream:
            if suffix == ".docx":
                return word_text(stream)
            if suffix == ".xml":
                return invoice_text(stream)
            if suffix in OFFICE:
                return office_text(stream.read())
            if suffix in SHEETS:
                return _workbook_text(stream, suffix)
            text = "".join(
                decoded_lines(stream, str(example.path), example.encoding, MAX_FILE_BYTES)
            )
        if suffix == ".ics":
            return invitation_text(text)
    except (NoneofError, OSError):
        raise
    except Exception as error:  # zipfile, XML parsers and gzip each have their own.
        raise UnreadableError(
            f"the file is damaged or locked ({first_line(error)}); save it again"
        ) from error
    return visible_text(text) if suffix in (".html", ".htm") else text


def office_text(content: bytes) -> str:
    """Its format is told by its content, since Word also saves RTF under the name .doc."""
    import anydoc

    return "".join(_in_blocks(anydoc.to_document(content).blocks)).strip()


def invitation_text(calendar: str) -> str:
    """The title and the description of each event."""
    from icalendar import Calendar

    events = Calendar.from_ical(calendar).walk("VEVENT")
    texts = (
        str(event.get(name, "")).strip() for event in events for name in ("summary", "description")
    )
    return "\n\n".join(dict.fromkeys(filter(None, texts)))


def _in_blocks(blocks: list[Any]) -> Iterator[str]:
    for block in blocks:
        rows = block.table.grid if block.table else ()
        cells = [slot.cell for row in rows for slot in row if slot.cell]
        for part in (block, *cells, *(block.list.items if block.list else ())):
            yield from _in_blocks(part.blocks or [])
        if line := block.text or "".join(_in_line(block.content or [])):
            yield f"{line}\n\n"


def _in_line(parts: list[Any]) -> Iterator[str]:
    for part in parts:
        yield "\n" if part.kind == "line_break" else part.text or ""
        yield from _in_line(part.content or [])


def _workbook_text(stream: IO[bytes], suffix: str) -> str:
    from noneof.inputs.tables.workbooks import sheets_of

    sheets = sheets_of(stream, suffix)
    return "\n".join(" ".join(cells) for sheet in sheets for cells in sheet.top(_MOST_ROWS))
