"""OCR by RapidOCR, which first finds a page's lines and then reads them one by one."""

import functools
import re
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import ImageOps
from PIL.Image import Image

from noneof.inputs.documents.images import Render, ink_mask
from noneof.inputs.documents.line_reader import read_line
from noneof.inputs.documents.page import Words
from noneof.inputs.example import Box
from noneof.support.arrays import Array

_SURE = 0.5
# When only a page's start is wanted, lines are found on a smaller picture.
_FULL_SIDE = 1440
_QUICK_SIDE = 864
# In line heights: the least that a letter takes, and what a page number or a trial reading does.
_LETTER_LENGTH = 0.5
_SHORT_LINE = 12
# Short lines below this share of the page are read too, since they may number it.
_FOOTER = 0.88
_FOOTER_LINES = 3


class _Line(NamedTuple):
    #: None for a line that was found and not read.
    text: str | None
    confidence: float
    #: In pixels.
    box: tuple[float, float, float, float]


def read_page(render: Render, max_letters: int) -> tuple[int, Words]:
    image = render(0)
    lines = _lines(image, max_letters)
    if turns := _turns(image, lines, quick=bool(max_letters)):
        image = render(turns)
        lines = _lines(image, max_letters)
    words, (width, height) = Words(unread=_is_much_unread(lines)), image.size
    for text, confidence, (x0, y0, x1, y1) in lines:
        if text is None:
            words.skip(x0 / width, y0 / height, x1 / width, y1 / height)
        elif confidence >= _SURE:
            for word in re.finditer(r"\S+", text):
                # The engine boxes lines; a word gets its share by letters.
                left, right = (x0 + (x1 - x0) * at / len(text) for at in word.span())
                words.add(word[0], left / width, y0 / height, right / width, y1 / height)
    return turns, words


@functools.cache
def _engine(quick: bool) -> Any:
    from rapidocr import RapidOCR

    settings = {
        "Global.log_level": "critical",
        "Global.use_cls": False,
        "Global.text_score": 0.0,
        "Det.limit_type": "max",
        "Det.limit_side_len": _QUICK_SIDE if quick else _FULL_SIDE,
        # Lines padded to a batch's width cost more than they save on a CPU.
        "Rec.rec_batch_num": 1,
        # Pages run in parallel instead, a process each.
        "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        "EngineConfig.onnxruntime.inter_op_num_threads": 1,
        "EngineConfig.onnxruntime.enable_cpu_mem_arena": quick,
    }
    return RapidOCR(params=settings)


def _lines(image: Image, max_letters: int) -> list[_Line]:
    if lines := _lines_within(image, (0, 0, *image.size), max_letters):
        return lines
    # The engine overlooks a word or two on an otherwise empty page.
    inked = ink_mask(image).getbbox()
    return _lines_within(image, inked, max_letters, margin=24) if inked else []


def _lines_within(image: Image, area: Box, max_letters: int, margin: int = 0) -> list[_Line]:
    part = ImageOps.expand(image.crop(area), margin, "white")
    # The engine enlarges a thin strip without bound.
    part = ImageOps.expand(part, (0, 0, max(64 - part.width, 0), max(64 - part.height, 0)), "white")
    found = _engine(bool(max_letters))(part, use_det=True, use_rec=not max_letters)
    if getattr(found, "boxes", None) is None or not len(found.boxes):
        return []
    if max_letters:
        readings = _first_readings(np.asarray(part), found.boxes, max_letters)
    else:
        readings = list(zip(found.txts, found.scores, strict=True))
    corners = found.boxes + np.array(area[:2]) - margin
    boxes = map(tuple, np.hstack([corners.min(1), corners.max(1)]).tolist())
    lines = [_Line(*reading, box) for reading, box in zip(readings, boxes, strict=True)]
    return [line for line in lines if line.text is None or line.text.strip()]


def _first_readings(
    pixels: Array, outlines: Array, max_letters: int
) -> list[tuple[str | None, float]]:
    """Each line's text and confidence, from the top, until there are letters enough."""
    readings: list[tuple[str | None, float]] = []
    letters, footer_lines = 0.0, 0
    for corners in outlines:
        width, height = np.linalg.norm(corners[[1, 3]] - corners[0], axis=1)
        length = max(width, height) / min(width, height)
        if letters >= max_letters:
            in_footer = corners[:, 1].min() > _FOOTER * len(pixels) and length < _SHORT_LINE
            footer_lines += in_footer
            if not in_footer or footer_lines > _FOOTER_LINES:
                readings.append((None, 0.0))
                continue
        text, confidence = read_line(_cut_out(pixels, corners, width, height))
        # At this resolution a whole picture can pass for one letter.
        is_picture = len(text) == 1 and min(width, height) > min(pixels.shape[:2]) / 2
        readings.append(("", 0.0) if is_picture else (text, confidence))
        # A line that yields nothing counts too, or handwriting would take as long as ever.
        letters += max(len(text) + 1, length / _LETTER_LENGTH)
    return readings


def _cut_out(pixels: Array, corners: Array, width: float, height: float) -> Array:
    """A line made level. One that stands on end is laid down."""
    frame = np.array([[0, 0], [width, 0], [0, height]], dtype=np.float32)
    transform = cv2.getAffineTransform(corners[[0, 1, 3]].astype(np.float32), frame)
    line = cv2.warpAffine(pixels, transform, (round(width), round(height)), flags=cv2.INTER_CUBIC)
    return np.rot90(line) if height >= 1.5 * width else line


def _confidence(line: Image, quick: bool) -> float:
    if quick:
        return read_line(np.asarray(line)[:, : _SHORT_LINE * line.height])[1]
    found = _engine(False)(line, use_det=False, use_rec=True)
    return float((getattr(found, "scores", None) or [0])[0])


def _is_much_unread(lines: list[_Line]) -> bool:
    """In a script that the engine lacks, a line gives far fewer letters than its length holds."""
    tried = [(text, sure >= _SURE, box) for text, sure, box in lines if text is not None]
    room = np.array([(x1 - x0) / max(y1 - y0, 1) for *_, (x0, y0, x1, y1) in tried])
    read = np.array([len(text.replace(" ", "")) * sure for text, sure, _ in tried])
    unread = (room > 2.5) & (read < 0.5 * room)
    return bool(unread.sum() >= 3 and room[unread].sum() > 0.3 * room.sum())


def _turns(image: Image, lines: list[_Line], quick: bool) -> int:
    """The shape of the lines tells sideways from level; reading a few both ways tells the rest."""
    sizes = np.array([(x1 - x0, y1 - y0) for *_, (x0, y0, x1, y1) in lines]).reshape(-1, 2)
    wide, tall = sizes[:, 0] > 2 * sizes[:, 1], sizes[:, 1] > 2 * sizes[:, 0]
    # One upright line in the margin is a stamp, and no reason to turn the page.
    sideways = bool(tall.sum() >= 2 and sizes[tall, 1].sum() > 2 * sizes[wide, 0].sum())
    by_length = [n for n in np.argsort(-sizes.max(1)) if (tall if sideways else wide)[n]]
    longest = [lines[n] for n in by_length if lines[n].text is not None][:4]
    if not longest or (not sideways and np.mean([line.confidence for line in longest]) > 0.95):
        return 0

    def confidence(turns: int) -> float:
        crops = [image.crop(line.box).rotate(90 * turns, expand=True) for line in longest]
        return float(np.mean([_confidence(crop, quick) for crop in crops]))

    if sideways:
        return max((1, 3), key=confidence)
    upside_down = confidence(2)
    return 2 if upside_down > 0.8 and upside_down > confidence(0) + 0.1 else 0
