"""Image files, through Pillow."""

import warnings
from collections.abc import Callable, Mapping
from io import BytesIO
from typing import IO

import numpy as np
from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError
from PIL.ExifTags import Base

from noneof.errors import NoneofError, UnreadableError, require
from noneof.inputs.documents.page import MAX_PIXELS, Words

FORMATS = ("PNG", "JPEG", "WEBP", "TIFF", "BMP")
_HEIC_STARTS = (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypmif1", b"ftypmsf1")
_THUMBNAIL_OR_MASK = 0b101
_TOO_LARGE = f"the image has over {MAX_PIXELS:,} pixels; scale it down"
# Draws the page after so many quarter turns anticlockwise. Turning before scaling gives a rotated
# copy the very pixels of its original.
Render = Callable[[int], Image.Image]


class ImageFile:
    """The frames of a TIFF are pages, but for thumbnails. Other formats have one page."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        try:
            with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
                self._image = Image.open(stream, formats=_formats_for(stream))
        except UnidentifiedImageError:
            stream.close()
            raise UnreadableError(
                "the file is damaged, or is not a PDF, PNG, JPEG, WebP, TIFF or BMP; convert it"
            ) from None
        except Image.DecompressionBombError:
            stream.close()
            raise UnreadableError(_TOO_LARGE) from None
        self._pages = _page_frames(self._image)

    def __len__(self) -> int:
        return len(self._pages)

    def text_layer(self, index: int) -> tuple[Words, bool]:
        return Words(), False

    def render(self, index: int, side: int, turns: int = 0) -> Image.Image:
        """The page in RGB, upright by its EXIF tag, and no longer than `side` pixels."""
        frame, is_turned = self._pages[index]
        self._image.seek(frame)
        if self._image.width * self._image.height > MAX_PIXELS:
            raise UnreadableError(_TOO_LARGE)
        self._image.draft(None, (side, side))
        try:
            image = _square_pixels(_eight_bit(ImageOps.exif_transpose(self._image)), is_turned)
        except OSError as error:
            raise UnreadableError(
                f"the image is damaged or cut short ({error}); get a fresh copy"
            ) from None
        # Pillow heeds WhiteIsZero at 1 and 8 bits only.
        tags = getattr(self._image, "tag_v2", {})
        if (
            self._image.mode.startswith(("I", "F"))
            and tags.get(Base.PhotometricInterpretation) == 0
        ):
            image = ImageOps.invert(image)
        image = image.rotate(90 * turns, expand=True) if turns else image
        image.thumbnail((side, side), Image.Resampling.LANCZOS)
        return image.convert("RGB")

    def excerpt(self, pages: range) -> bytes:
        require("tiff", "tifftools", what="Cutting a TIFF file")
        import tifftools

        self._stream.seek(0)
        tiff = tifftools.read_tiff(self._stream)
        tiff["ifds"] = [tiff["ifds"][frame] for frame, _ in self._pages[pages.start : pages.stop]]
        tifftools.write_tiff(tiff, file := BytesIO())
        return file.getvalue()

    def close(self) -> None:
        self._image.close()
        self._stream.close()


def ink_mask(image: Image.Image) -> Image.Image:
    """White where a pixel stands out from the paper, and black elsewhere."""
    grey = image.convert("L")
    counts = np.cumsum(grey.histogram())
    paper = np.searchsorted(counts, counts[-1] / 2)
    return grey.point([255 * int(abs(level - paper) > 24) for level in range(256)])


def ink_share(image: Image.Image) -> float:
    return ink_mask(image).histogram()[255] / (image.width * image.height)


def _formats_for(stream: IO[bytes]) -> tuple[str, ...]:
    is_heic = stream.read(12)[4:] in _HEIC_STARTS
    stream.seek(0)
    if not is_heic:
        return FORMATS
    try:
        require("heic", "pi_heif")
    except NoneofError as error:
        raise UnreadableError(f"this is a HEIC photo. {error}") from None
    from pi_heif import register_heif_opener

    register_heif_opener()
    return ("HEIF",)


def _page_frames(image: Image.Image) -> list[tuple[int, bool]]:
    """Each page's frame, and whether it is stored on its side. Pillow forgets that as it loads."""
    if image.format != "TIFF":
        return [(image.tell(), image.format == "JPEG" and _is_on_its_side(image.getexif()))]
    frames, pages = [], []
    for number, frame in enumerate(ImageSequence.Iterator(image)):
        tags = getattr(frame, "tag_v2", {})
        frames.append((number, _is_on_its_side(tags)))
        if (
            not tags.get(Base.NewSubfileType, 0) & _THUMBNAIL_OR_MASK
            and tags.get(Base.SubfileType) != 2
        ):
            pages.append(frames[-1])
    return pages or frames


def _is_on_its_side(tags: Mapping[int, object]) -> bool:
    return tags.get(Base.Orientation) in (5, 6, 7, 8)


def _eight_bit(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        # Scanners fill 10, 12 or 16 bits, so the brightest pixel is taken as white.
        values = np.asarray(image, dtype=np.float32)
        scaled = Image.fromarray((values * (255 / max(values.max(), 1e-9))).clip(0).astype("uint8"))
        scaled.info = image.info
        return scaled
    if image.has_transparency_data:
        ink = image.convert("RGBA")
        # White paper would hide white lettering.
        light = np.asarray(ink.convert("L"))[np.asarray(ink.getchannel("A")) > 127]
        colour = "black" if light.size and light.min() > 230 else "white"
        paper = Image.new("RGB", image.size, colour)
        paper.paste(ink, mask=ink)
        return paper
    return image.convert("L" if image.mode in ("1", "L") else "RGB")


def _square_pixels(image: Image.Image, is_turned: bool) -> Image.Image:
    """Faxes have half as many dots to the inch down the page as across it."""
    stated = image.info.get("dpi") or image.info.get("resolution") or (1, 1)
    across, down = map(float, reversed(stated) if is_turned else stated)
    if not (across > 0 and down > 0 and 1.2 < max(across / down, down / across) < 4.5):
        return image
    finest = max(across, down)
    return image.resize((round(image.width * finest / across), round(image.height * finest / down)))
