"""Image files, through Pillow."""

import warnings
from collections.abc import Callable
from io import BytesIO
from typing import IO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from noneof.errors import UnreadableError
from noneof.inputs.documents.page import MAX_PIXELS, Words

FORMATS = ("PNG", "JPEG", "WEBP", "TIFF", "BMP")
_PHOTOMETRIC = 262
_TOO_LARGE = f"the image has over {MAX_PIXELS:,} pixels; scale it down"
# Draws the page after so many quarter turns anticlockwise. Turning before scaling gives a rotated
# copy the very pixels of its original.
Render = Callable[[int], Image.Image]


class ImageFile:
    """The frames of a TIFF are pages. Other formats have one page."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        try:
            with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
                self._image = Image.open(stream, formats=FORMATS)
        except UnidentifiedImageError:
            stream.close()
            raise UnreadableError(
                "the file is damaged, or is not a PDF, PNG, JPEG, WebP, TIFF or BMP; convert it"
            ) from None
        except Image.DecompressionBombError:
            stream.close()
            raise UnreadableError(_TOO_LARGE) from None

    def __len__(self) -> int:
        return getattr(self._image, "n_frames", 1) if self._image.format == "TIFF" else 1

    def text_layer(self, index: int) -> tuple[Words, bool]:
        return Words(), False

    def render(self, index: int, side: int, turns: int = 0) -> Image.Image:
        """The page in RGB, upright by its EXIF tag, and no longer than `side` pixels."""
        self._image.seek(index)
        if self._image.width * self._image.height > MAX_PIXELS:
            raise UnreadableError(_TOO_LARGE)
        self._image.draft(None, (side, side))
        try:
            image = _square_pixels(_eight_bit(ImageOps.exif_transpose(self._image)))
        except OSError as error:
            raise UnreadableError(
                f"the image is damaged or cut short ({error}); get a fresh copy"
            ) from None
        # Pillow heeds WhiteIsZero at 1 and 8 bits only.
        tags = getattr(self._image, "tag_v2", {})
        if self._image.mode.startswith(("I", "F")) and tags.get(_PHOTOMETRIC) == 0:
            image = ImageOps.invert(image)
        image = image.rotate(90 * turns, expand=True) if turns else image
        image.thumbnail((side, side), Image.Resampling.LANCZOS)
        return image.convert("RGB")

    def excerpt(self, pages: range) -> bytes:
        import tifftools

        self._stream.seek(0)
        tiff = tifftools.read_tiff(self._stream)
        tiff["ifds"] = tiff["ifds"][pages.start : pages.stop]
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


def _square_pixels(image: Image.Image) -> Image.Image:
    """Faxes have half as many dots to the inch down the page as across it."""
    across, down = (float(value) for value in image.info.get("dpi", (1, 1)))
    if not (across > 0 and down > 0 and 1.2 < max(across / down, down / across) < 4.5):
        return image
    finest = max(across, down)
    return image.resize((round(image.width * finest / across), round(image.height * finest / down)))
