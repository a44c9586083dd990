"""An e-mail: who wrote it, its body, and each attachment that can be read."""

from __future__ import annotations

import email
import email.policy
import re
import struct
from collections.abc import Callable, Iterator
from email.message import EmailMessage
from typing import cast

from ..types import DocumentError
from ._content import Content, joined, reading
from ._decode import decode
from ._html import LARGE_PICTURE, from_html

# Reads an attachment, given its bytes, its name and the encoding that it declares.
Attachments = Callable[[bytes, str, str | None], Content]
_HEADER_BLOCK = re.compile(rb"(?:From .*\n)?(?:[!-9;-~]++:.*+\n(?:[ \t].*+\n)*+)++\r?\n")
_MAIL_HEADER = re.compile(rb"^(?:MIME-Version|Message-ID|Received|Content-Type):", re.IGNORECASE | re.MULTILINE)
_SHOWN = {"From": "From", "To": "To", "Cc": "Cc", "Date": "Sent", "Subject": "Subject"}
_SIGNATURES = ("application/pkcs7-signature", "application/x-pkcs7-signature", "application/pgp-signature")
# Programs put these on any text.
_VAGUE_CHARSETS = ("us-ascii", "iso-8859-1", "unknown-8bit")
_LARGEST_LOGO = 20_000


def is_mail(data: bytes, suffix: str) -> bool:
    headers = _HEADER_BLOCK.match(data)
    return bool(headers and _MAIL_HEADER.search(headers[0])) or (suffix == ".eml" and bool(headers))


def from_mail(data: bytes, attachments: Attachments) -> Content:
    with reading("mail message"):
        message = email.message_from_bytes(data, policy=email.policy.default)
        content = joined(_message(message, attachments), "\n\n")
    # A use case reads the tables alone.
    return content._replace(asides=[*content.asides, "the text of the e-mail"]) if content.tables else content


def _message(message: EmailMessage, attachments: Attachments) -> Iterator[Content]:
    lines = [f"{label}: {' '.join(message[name].split())}" for name, label in _SHOWN.items() if message[name]]
    yield Content("\n".join(lines)).at("message")
    yield from _parts(message, attachments)


def _parts(part: EmailMessage, attachments: Attachments) -> Iterator[Content]:
    kind = part.get_content_type()
    if part.defects and part.get_content_maintype() == "multipart":
        yield Content(unread=["a damaged or missing part of the e-mail"])
    if not part.is_multipart():
        if kind not in _SIGNATURES:
            yield _leaf(part, attachments)
        return
    children = cast("list[EmailMessage]", part.get_payload())
    if kind == "multipart/alternative":  # the last that a mail program can show is the one that it does
        shown = [child for child in children if child.get_content_type() != "text/calendar"]
        children = (shown or children)[-1:]
    for child in children:
        yield from _message(child, attachments) if kind.startswith("message/") else _parts(child, attachments)


def _leaf(part: EmailMessage, attachments: Attachments) -> Content:
    data = cast("bytes", part.get_payload(decode=True))
    kind, name = part.get_content_type(), " ".join((part.get_filename() or "").split())
    charset = part.get_content_charset()
    charset = None if charset in _VAGUE_CHARSETS else charset
    if kind in ("text/plain", "text/html") and not name and not part.is_attachment():
        text = decode(data, charset).replace("\r\n", "\n")
        return (from_html(text) if kind == "text/html" else Content(text.strip("\n"))).at("message")
    if kind.startswith("image/") and part["Content-ID"] and not part.is_attachment() and _is_logo(data):
        return Content()
    name = name or kind
    try:
        content = attachments(data, name, charset)
    except DocumentError as error:
        return Content(unread=[f"the attachment {name} (it {error})"])
    tables = [table._replace(name=f"{name}, {table.name}" if table.name else name) for table in content.tables]
    heading = Content(f"## Attachment {name}" if content.text else "").at(name)
    return joined([heading, content._replace(tables=tables).at(name)])


def _is_logo(picture: bytes) -> bool:
    """A screenshot of text is a PNG, and packs too well to be told by its bytes."""
    if picture.startswith(b"\x89PNG") and len(picture) >= 24:
        width, height = struct.unpack(">II", picture[16:24])
        return bool(width * height <= LARGE_PICTURE)
    return len(picture) <= _LARGEST_LOGO
