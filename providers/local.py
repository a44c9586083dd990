"""The local readers by name. Each is imported only when it is asked for."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kitcore.types import PathLike

if TYPE_CHECKING:
    from .embedded import EmbeddedReader


def local_reader(name: str, examples: PathLike | None) -> EmbeddedReader:
    if name == "encoder":
        from .encoder import EncoderReader

        return EncoderReader(examples)
    from .embedded import EmbeddedReader

    return EmbeddedReader(examples)
