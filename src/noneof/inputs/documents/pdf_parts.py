"""Some pages of a PDF as a PDF of their own, which keeps its lock, filled fields and embedded files."""

from io import BytesIO

import pikepdf

# These speak of all the pages, and would keep those that were cut away in the file.
_OF_THE_WHOLE = ("/Outlines", "/StructTreeRoot", "/PageLabels", "/OpenAction", "/Dests", "/Threads")


def part_of(content: bytes, pages: range, password: str | None) -> bytes:
    with _opened(content, password) as pdf:
        gone = [page.obj for number, page in enumerate(pdf.pages) if number not in pages]
        del pdf.pages[pages.stop :]
        del pdf.pages[: pages.start]
        for page in gone:  # A link may still lead to it.
            _drop(page, "/Contents", "/Resources", "/Annots", "/Thumb")
        _drop(pdf.Root, *_OF_THE_WHOLE)
        if (form := pdf.Root.get("/AcroForm")) is not None and "/Fields" in form:
            shown = {each.objgen for page in pdf.pages for each in page.get("/Annots", ())}
            form.Fields = _fields_among(form.Fields, shown)
            _drop(form, "/XFA", "/CO")
        pdf.remove_unreferenced_resources()
        pdf.save(
            part := BytesIO(), encryption=pdf.is_encrypted, deterministic_id=not pdf.is_encrypted
        )
    return part.getvalue()


def _opened(content: bytes, password: str | None) -> pikepdf.Pdf:
    """One password serves a whole inbox, in which some files need none."""
    try:
        return pikepdf.open(BytesIO(content))
    except pikepdf.PasswordError:
        return pikepdf.open(BytesIO(content), password=password or "")


def _fields_among(fields: pikepdf.Object, shown: set[tuple[int, int]]) -> pikepdf.Array:
    kept = []
    for field in fields.as_list():
        if "/Kids" in field:
            field.Kids = _fields_among(field.Kids, shown)
        if field.objgen in shown or len(field.get("/Kids", ())):
            kept.append(field)
    return pikepdf.Array(kept)


def _drop(dictionary: pikepdf.Object, *keys: str) -> None:
    for key in keys:
        if key in dictionary:
            del dictionary[key]
