"""What paper and cameras add to a page: blank backs, separator sheets, slants and shadows."""

import re

import cv2
import numpy as np
from PIL import Image

from noneof.inputs.documents.page import SCALE, Words
from noneof.support.arrays import Array

_SIDE = 700
_MARGIN = 0.045
# Contrasts against the paper: under the first a mark is noise, and over the second it is ink.
_FAINT = 0.1
_INK = 0.3
# Shares of the page: what a letter or two covers, and what dirt, folds and staples do.
_A_MARK = 5e-5
_DIRT = 0.005
# A separator sheet has few words, or else instructions under a heading.
_FEW_WORDS = 30
_INSTRUCTIONS = 200
_HEADING_WORDS = 4
_SEPARATOR = re.compile(
    r"separat(?:or|ion) ?(?:sheet|page|-?\d|$)|(?:document|batch|job|page) ?(?:separator|divider)"
    r"|patch ?(?:code|t\b|ii)|trenn(?:blatt|seite)|scheidingsblad|(?:page|feuille) de séparation",
    re.IGNORECASE,
)
# These also stand on real pages, so they count only on one of few words.
_SEPARATOR_HINT = re.compile(
    r"(?:document|batch|job|page) ?(?:separat|break)|patch ?[1-6]\b|séparateur|separador",
    re.IGNORECASE,
)
_LEFT_BLANK = re.compile(
    r"(?:intentionally|deliberately) (?:left )?blank|left blank", re.IGNORECASE
)


def contrast(image: Image.Image) -> Array:
    """How much darker than the paper around it each pixel is, from 0 to 1, at a small size."""
    scale = _SIDE / max(image.size)
    size = max(round(scale * image.width), 1), max(round(scale * image.height), 1)
    grey = cv2.resize(np.asarray(image.convert("L")), size, interpolation=cv2.INTER_AREA)
    return np.asarray(1 - (grey + 1.0) / (_paper_level(grey) + 1.0)).clip(0).astype(np.float32)


def is_bare(image: Image.Image) -> bool:
    """Whether there is nothing to read, but for shadows and holes along the edges."""
    grey = np.asarray(image.convert("L").reduce(4))
    return bool(np.mean(_inner(contrast(image)) > _FAINT) < _A_MARK and _inner(grey).std() < 12)


def is_only_dirt(image: Image.Image) -> bool:
    """For a page on which no word was found."""
    grey = _inner(np.asarray(image.convert("L").reduce(2)))
    return bool(np.mean(np.abs(grey - np.median(grey)) > 255 * _INK) < _DIRT)


def is_faint(image: Image.Image) -> bool:
    return _darkness(contrast(image)) < 1.5 * _INK


def shows_through(back: Image.Image, front: Image.Image) -> bool:
    """Whether a page is no more than the faint mirror image of another."""
    faint, strong = contrast(back), contrast(front.resize(back.size))
    if _darkness(faint) > 0.7 * _darkness(strong):
        return False
    faint, strong = (cv2.GaussianBlur(each, (0, 0), 2) for each in (faint, strong))

    def likeness(other: Array) -> float:
        # The two sides are never scanned quite in register.
        return float(cv2.matchTemplate(other.copy(), _inner(faint), cv2.TM_CCOEFF_NORMED).max())

    mirrored = max(likeness(strong[:, ::-1]), likeness(strong[::-1]))
    return mirrored > max(0.4, likeness(strong) + 0.05)


def is_separator(image: Image.Image, words: Words) -> bool:
    """A sheet that says so, or that is mostly a barcode, a patch code or a QR code."""
    if len(words.texts) > _INSTRUCTIONS:
        return False
    text, has_few = " ".join(words.texts), len(words.texts) <= _FEW_WORDS
    is_named = bool(_SEPARATOR.search(text) or _SEPARATOR_HINT.search(text))
    if (is_named and has_few) or _SEPARATOR.search(" ".join(words.texts[:_HEADING_WORDS])):
        return True
    grey = np.asarray(image.convert("L"))
    share, length = _bars(grey)
    # A parcel's label has a barcode among its words too, but no bars as long as a patch code's.
    if (is_named and share) or (share > 0.6 and (has_few or length > 0.25)):
        return True
    may_have_qr_code = is_named or len(words.texts) <= 8
    return may_have_qr_code and bool(cv2.QRCodeDetector().detectAndDecode(grey)[0])


def says_it_is_blank(words: Words) -> bool:
    return len(words.texts) <= 10 and bool(_LEFT_BLANK.search(" ".join(words.texts)))


def has_unread_lines(image: Image.Image, words: Words) -> bool:
    """Whether much of the ink that looks like writing lies outside the words' boxes."""
    ink = (contrast(image) > _INK).astype(np.uint8)
    rows, columns = ink.shape
    boxes = np.array(words.boxes).reshape(-1, 4) * [columns, rows, columns, rows] // SCALE
    covered = np.zeros_like(ink)
    for left, top, right, bottom in boxes.tolist():
        covered[max(top - 2, 0) : bottom + 3, max(left - 2, 0) : right + 3] = 1
    rest = cv2.morphologyEx(ink & ~covered, cv2.MORPH_CLOSE, np.ones((1, 4), np.uint8))
    *_, width, height, area = cv2.connectedComponentsWithStats(rest)[2][1:].T
    is_word = (height >= 3) & (height <= 24) & (width > height) & (area > 0.3 * width * height)
    return bool(is_word.sum() >= 12 and is_word.sum() > 0.4 * len(words.texts))


def flattened(image: Image.Image) -> Image.Image:
    """A photographed or scanned page as if it had been printed: cut out, straight and evenly lit."""
    pixels = np.asarray(image)
    if (corners := _corners(image)) is not None:
        pixels = _cut_out(pixels, corners)
    small = np.asarray(Image.fromarray(pixels).reduce(4))
    paper = cv2.blur(_paper_level(small), (15, 15))
    is_paper = (small > 0.85 * paper).all(axis=2) & (paper.min(axis=2) > 90)
    # A picture or an advertisement has no even background to restore.
    if is_paper.mean() < 0.6 or np.ptp(np.percentile(paper.mean(axis=2), [2, 98])) > 130:
        return Image.fromarray(pixels)
    paper = cv2.resize(paper, pixels.shape[1::-1])
    lit = Image.fromarray(cv2.divide(pixels, np.maximum(paper, 90), scale=262))
    slant = _slant(lit)
    return lit.rotate(slant, Image.Resampling.BICUBIC, fillcolor="white") if slant else lit


def _bars(grey: Array) -> tuple[float, float]:
    """The share of the ink that is in a code's bars, at any slant, and their length against the page."""
    ink = _inner(grey < 0.6 * np.median(grey)).astype(np.uint8)
    bars = []
    for outline in cv2.findContours(ink, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        thickness, length = sorted(side + 1 for side in cv2.minAreaRect(outline)[1])
        if length > max(4 * thickness, len(ink) / 40):
            inside = cv2.drawContours(np.zeros_like(ink), [outline], 0, [1], cv2.FILLED)
            if (area := np.count_nonzero(ink[inside > 0])) > 0.6 * length * thickness:
                bars.append((area, thickness / len(ink), length / len(ink)))
    # The rules of a form are hair lines, all alike. The bars of a code are thick, or differ.
    if len(bars) < 4 or max(thickness for _, thickness, _ in bars) <= 1 / 200:
        return 0.0, 0.0
    areas, _, lengths = np.array(bars).T
    return float(areas.sum() / ink.sum()), float(np.median(lengths))


def _paper_level(pixels: Array) -> Array:
    """The page with all its thin marks wiped off."""
    size = max(pixels.shape) // 20 | 1
    brush = np.ones((size, size), np.uint8)
    return cv2.morphologyEx(cv2.blur(pixels, (3, 3)), cv2.MORPH_CLOSE, brush)


def _inner(pixels: Array) -> Array:
    top, left = (int(_MARGIN * side) for side in pixels.shape[:2])
    return pixels[top : len(pixels) - top, left : pixels.shape[1] - left]


def _darkness(contrasts: Array) -> float:
    marks = _inner(contrasts)[_inner(contrasts) > _FAINT / 2]
    return float(np.percentile(marks, 95)) if len(marks) else 0.0


def _corners(image: Image.Image) -> Array | None:
    """Of a bright sheet that lies wholly on something darker, clockwise from the top left."""
    step = max(image.size) // 500 + 1
    # Wood and cloth can be bright, but seldom in all three colours.
    grey = _paper_level(np.asarray(image.reduce(step)).min(axis=2))
    _, bright = cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY + cv2.THRESH_OTSU)
    outlines = cv2.findContours(bright, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not outlines or bright.all() or grey[bright > 0].mean() - grey[bright == 0].mean() < 40:
        return None
    outline = cv2.convexHull(max(outlines, key=cv2.contourArea))
    corners = cv2.approxPolyDP(outline, 0.02 * cv2.arcLength(outline, True), True)[:, 0]
    rim = np.r_[bright[0], bright[-1], bright[:, 0], bright[:, -1]]
    is_sheet = len(corners) == 4 and 0.2 < cv2.contourArea(corners) / grey.size < 0.95
    if not is_sheet or rim.mean() > 0.25:
        return None
    clockwise = corners[np.argsort(np.arctan2(*(corners - corners.mean(axis=0)).T[::-1]))]
    return np.asarray((clockwise + 0.5) * step, dtype=np.float32)


def _cut_out(pixels: Array, corners: Array) -> Array:
    top, right, bottom, left = np.linalg.norm(corners - np.roll(corners, -1, axis=0), axis=1)
    width, height = round(max(top, bottom)), round(max(left, right))
    # A little past the edges, so that no sliver of the table stays.
    targets = (np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * 1.016 - 0.008) * [width, height]
    transform = cv2.getPerspectiveTransform(corners, targets.astype(np.float32))
    return cv2.warpPerspective(pixels, transform, (width, height), flags=cv2.INTER_CUBIC)


def _slant(image: Image.Image) -> float:
    """The angle, in degrees, at which the ink gathers into the sharpest lines."""
    down, across = np.nonzero(_inner(contrast(image)) > _INK)
    if len(down) < 200:
        return 0.0
    angles = np.arange(-50, 51, 2) / 10

    def sharpness(angle: float) -> float:
        lines = np.rint(down - across * np.tan(np.radians(angle))).astype(int)
        return float(np.square(np.diff(np.bincount(lines - lines.min()))).sum())

    best = max(angles, key=sharpness)
    return float(best) if abs(best) >= 0.4 and sharpness(best) > 1.3 * sharpness(0) else 0.0
