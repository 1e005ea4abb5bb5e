"""The text of a file that has no pages: plain text, HTML, Word or a workbook."""

from typing import IO

from noneof.errors import NoneofError, UnreadableError, first_line
from noneof.inputs.decoding import MAX_FILE_BYTES, decoded_lines
from noneof.inputs.example import Example
from noneof.inputs.markup import visible_text
from noneof.inputs.word import word_text

_MOST_ROWS = 2000


def text_of(example: Example) -> str:
    try:
        with example.open() as stream:
            if example.suffix == ".docx":
                return word_text(stream)
            if example.suffix == ".xlsx":
                return _workbook_text(stream)
            lines = decoded_lines(stream, str(example.path), example.encoding, MAX_FILE_BYTES)
            text = "".join(lines)
    except (NoneofError, OSError):
        raise
    except Exception as error:  # zipfile, XML parsers and gzip each have their own.
        raise UnreadableError(
            f"the file is damaged or locked ({first_line(error)}); save it again"
        ) from error
    return visible_text(text) if example.suffix in (".html", ".htm") else text


def _workbook_text(stream: IO[bytes]) -> str:
    from noneof.inputs.tables.workbooks import sheets_of

    sheets = sheets_of(stream, ".xlsx")
    return "\n".join(" ".join(cells) for sheet in sheets for cells in sheet.top(_MOST_ROWS))
