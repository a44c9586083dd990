"""Writes rows as the files that desks save, and reads them back."""

import csv
import io

import openpyxl

import kitcore


class Listener:
    """A reader that keeps what it is sent, and answers from a list of known readings."""

    def __init__(self, readings=()):
        self.known = {(each["question"], each["text"], each["subject"]): each["label"] for each in readings}
        self.heard = []

    async def read(self, passages):
        self.heard += [passage.text for passage in passages]
        return [kitcore.Reading(label=self.known.get((p.question.name, p.text, p.subject))) for p in passages]


async def read_all(source, model="none", **options):
    async with kitcore.read_many([source], model=model, **options) as results:
        return sorted([result async for result in results], key=lambda result: (len(result.source), result.source))


def as_csv(*tables, delimiter=","):
    """Tables one below the other, with an empty row between them."""
    out = io.StringIO()
    for table in tables:
        csv.writer(out, delimiter=delimiter).writerows([*table, []])
    return out.getvalue()


def save(path, content):
    """Text, bytes, or a workbook from a dict of sheets."""
    if isinstance(content, dict):
        book = openpyxl.Workbook(write_only=True)
        for name, rows in content.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(path)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
