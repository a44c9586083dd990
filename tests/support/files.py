"""Writes small PDF, Word and zip files, and loads them."""

import io
import zipfile

import docx
import pypdf
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from kitcore.formats import Loader, as_page


def load(data, name="file", **options):
    return as_page(Loader(**options).load(data, name))


def lines(data, name="file"):
    """With runs of spaces as one."""
    return [" ".join(line.split()) for line in load(data, name).text.splitlines() if line.strip()]


def zipped(members):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return saved.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def word_xml(body, **parts):
    """A Word file with this body. Each other part's XML is added to the end of the part of that name."""
    members = unzipped(saved(docx.Document()))
    members["word/document.xml"] = members["word/document.xml"].replace(b"<w:sectPr", body.encode() + b"<w:sectPr")
    for name, xml in parts.items():
        end = f"</w:{name}>".encode()
        start = f'<w:{name} xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">'.encode()
        members[f"word/{name}.xml"] = members.get(f"word/{name}.xml", start + end).replace(end, xml.encode() + end)
    return zipped(members)


def named(**entries):
    return DictionaryObject(
        {NameObject(f"/{k}"): NameObject(v) if isinstance(v, str) else v for k, v in entries.items()}
    )


def drawn(lines):
    """Each cell of a table's row is placed on its own, as a word processor does."""
    return "\n".join(
        f"BT /F1 8 Tf {40 + x} {800 - 14 * row} Td <{cell.strip().encode('cp1252').hex()}> Tj ET"
        for row, line in enumerate(lines)
        for x, cell in zip((0, 110, 210, 440), line.strip("| ").split("|"), strict=False)
    )


def pdf(*pages, **encryption):
    writer = pypdf.PdfWriter()
    font = named(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica", Encoding="/WinAnsiEncoding")
    for content in pages:
        page, stream = writer.add_blank_page(595, 842), DecodedStreamObject()
        stream.set_data(content.encode())
        page[NameObject("/Resources")] = named(Font=named(F1=font))
        page.replace_contents(stream.flate_encode())
    if encryption:
        writer.encrypt(owner_password="owner", algorithm="RC4-128", **encryption)
    writer.write(saved := io.BytesIO())
    return saved.getvalue()
