"""Turns a file, an upload, a text, a row or a frame into a `Document`."""

from ._frames import frame_rows, is_frame
from ._loader import Loader, Source, is_one_source
from ._page import as_page
from ._walk import walk

__all__ = ["Loader", "Source", "as_page", "frame_rows", "is_frame", "is_one_source", "walk"]
