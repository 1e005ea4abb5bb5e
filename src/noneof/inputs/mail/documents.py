"""Which parts of a mail are documents: its files and photos, or else its body, but never a logo."""

from io import BytesIO

from noneof.inputs.mail.mime import Attachment, Mail

# A page needs so many pixels to be read. A picture inside the body is likelier to be an ornament.
_FEWEST_PIXELS = 100_000
_FEWEST_INLINE_PIXELS = 250_000
_WIDEST = 2.4
# Beside nothing but pictures in it, a body of so many words is a document too.
_WORDS_OF_A_DOCUMENT = 60
_DRAWINGS = (".svg", ".emf", ".wmf", ".emz", ".wmz")


def documents_of(mail: Mail) -> tuple[bool, list[Attachment]]:
    """Whether its body is one, and the attachments that are."""
    sizes = [_picture_size(each) for each in mail.attachments]
    kept = [
        (each, size)
        for each, size in zip(mail.attachments, sizes, strict=True)
        if not _is_ornament(each, size)
    ]
    only_shows = all(size and each.is_inline for each, size in kept)
    is_long = len(mail.text.split(maxsplit=_WORDS_OF_A_DOCUMENT)) > _WORDS_OF_A_DOCUMENT
    return not kept or (only_shows and is_long), [each for each, _ in kept]


def _picture_size(attachment: Attachment) -> tuple[int, int] | None:
    """Of the kinds that ornaments come in."""
    from PIL import Image

    try:
        with Image.open(
            BytesIO(attachment.content), formats=("PNG", "JPEG", "GIF", "BMP", "WEBP")
        ) as image:
            return image.size
    except (OSError, ValueError, Image.DecompressionBombError):
        return None


def _is_ornament(attachment: Attachment, size: tuple[int, int] | None) -> bool:
    if size is None:
        return attachment.is_inline and attachment.name.lower().endswith(_DRAWINGS)
    width, height = size
    if attachment.is_inline:
        return width * height < _FEWEST_INLINE_PIXELS or width > _WIDEST * height
    return width * height < _FEWEST_PIXELS
