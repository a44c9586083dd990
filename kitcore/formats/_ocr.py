"""The text in a picture, by RapidOCR, with each word that it is unsure of."""

from __future__ import annotations

import io
import os
import re
import threading
from functools import cache
from typing import Any

from ..types import DocumentError
from ._content import Content, Unsure, joined, reading
from ._geometry import Piece, lines_of
from ._limits import check_pages

# The recogniser's own confidence in one character.
_SURE = 0.9
# The engine keeps each call's settings on itself, and one call already uses every core.
_LOCK = threading.Lock()


def from_picture(data: bytes) -> Content:
    with reading("picture or scan", "ocr"):
        from PIL import Image, ImageOps, ImageSequence

        picture = Image.open(io.BytesIO(data))
        # A fax is a TIFF with a frame for each page. Other kinds keep previews or motion in theirs.
        frames = ImageSequence.Iterator(picture) if picture.format == "TIFF" else [picture]
        check_pages(getattr(picture, "n_frames", 1))
        pages = [joined(recognise(ImageOps.exif_transpose(frame))) for frame in frames]
    if not any(page.text for page in pages):
        raise DocumentError("is a picture in which no text was found")
    return joined(page.at(f"page {number}") for number, page in enumerate(pages, 1))


def recognise(picture: Any) -> list[Content]:
    """The lines of a Pillow image."""
    if picture.mode not in ("RGB", "RGBA"):
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    with _LOCK:
        found = _engine()(picture)
    if not getattr(found, "txts", None):
        return []
    pieces = []
    for text, box, words in zip(found.txts, found.boxes, found.word_results, strict=True):
        (left, top), (right, bottom) = box.min(axis=0), box.max(axis=0)
        pieces.append(Piece(_with_doubts(text, words.confs), float(left), float(top), float(right), float(bottom)))
    return lines_of(pieces)


def _with_doubts(text: str, confidences: list[float]) -> Content:
    unsure = [
        Unsure(*word.span(), "OCR is unsure of a character")
        for word in re.finditer(r"\S+", text)
        if min(confidences[word.start() : word.end()], default=0) < _SURE
    ]
    return Content(text, unsure=unsure)


@cache
def _engine() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or ONNX Runtime reports its use to its maker
    from rapidocr import RapidOCR

    class Engine(RapidOCR):
        def calc_word_boxes(self, images: Any, boxes: Any, recognised: Any) -> Any:
            """RapidOCR's own pairs each word with the confidence of another's character."""
            return recognised.word_results

    # A line that scores low is wanted too, as a doubt. The check for upside-down lines turns sound ones over.
    settings = {"log_level": "critical", "text_score": 0.0, "return_word_box": True, "use_cls": False}
    return Engine(params={f"Global.{name}": value for name, value in settings.items()})
