"""The values of an electronic invoice in UBL or CII, as a viewer would print them."""

from collections.abc import Iterator
from typing import IO
from xml.etree.ElementTree import Element, parse

from noneof.errors import UnreadableError

# The values alone do not say what the document is.
_INVOICE, _CREDIT_NOTE = "Invoice Rechnung", "Credit note Gutschrift"
_ROOTS = {"Invoice", "CreditNote", "CrossIndustryInvoice", "CrossIndustryDocument"}
_CREDIT_NOTE_CODE = "381"
# Embedded files, signatures, and the names of the standards that it follows.
_UNSEEN = ("BinaryObject", "Context", "UBLExtensions", "CustomizationID", "ProfileID", "TypeCode")


def invoice_text(stream: IO[bytes]) -> str:
    # A network such as Peppol wraps it in an envelope.
    roots = (each for each in parse(stream).iter() if _name(each) in _ROOTS)
    if (root := next(roots, None)) is None:
        raise UnreadableError("this XML file is no e-invoice in UBL or CII; print it to a PDF")
    code = root.findtext("{*}InvoiceTypeCode") or root.findtext("{*}ExchangedDocument/{*}TypeCode")
    is_credit = _name(root) == "CreditNote" or code == _CREDIT_NOTE_CODE
    return "\n".join([_CREDIT_NOTE if is_credit else _INVOICE, *_values(root)])


def _values(element: Element) -> Iterator[str]:
    if not _name(element).endswith(_UNSEEN):
        if value := (element.text or "").strip():
            yield f"{value} {element.get('currencyID', '')}".strip()
        for child in element:
            yield from _values(child)


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]
