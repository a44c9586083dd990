"""Rewrites what mammoth would get wrong in silence: hidden text, drop-downs, list numbers, headers and footers."""

from __future__ import annotations

import io
import posixpath
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring
from zipfile import ZipFile

from ._lists import Numbering, attribute

# Ten square inches, in Word's units. A logo or a signature is smaller, and a pasted e-mail is not.
_LARGE_PICTURE = 10 * 914_400**2
_UNREAD = {"commentReference": "comments", "object": "an embedded file", "chart": "a chart", "relIds": "a diagram"}
# Elements that mammoth does not know, and those with the same effect on the text that it does.
_SAME_AS = {"fldSimple": "smartTag", "dir": "smartTag", "bdo": "smartTag", "ptab": "tab", "cr": "br"}


class Prepared:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self.unread: list[str] = []
        self.has_pictures = False
        self._main = next(self._related("", "officeDocument"), "word/document.xml")
        styles = self._part("styles").iterfind("{*}style")
        self._styles = {attribute(style, "styleId"): style for style in styles}
        self._numbering = Numbering(self._part("numbering"))

    def file(self) -> bytes:
        document = fromstring(self._archive.read(self._main))
        self._note_unread(document)
        # A footer goes first too, or it would run on from the last note.
        document.findall("{*}body")[0][:0] = self._margins()
        roots = {self._main: document}
        for name in self._related(self._main, "footnotes", "endnotes"):
            roots[name] = fromstring(self._archive.read(name))
        saved = io.BytesIO()
        with ZipFile(saved, "w") as target:
            for name in dict.fromkeys(self._archive.namelist()):
                if name in roots:
                    self._rewrite(roots[name])
                    target.writestr(name, tostring(roots[name]))
                elif name.endswith((".xml", ".rels")):
                    target.writestr(name, self._archive.read(name))
        return saved.getvalue()

    def _related(self, part: str, *kinds: str) -> Iterator[str]:
        folder, name = posixpath.split(part)
        links = posixpath.join(folder, "_rels", f"{name}.rels")
        names = self._archive.namelist()
        for link in fromstring(self._archive.read(links)) if links in names else ():
            target = posixpath.normpath(posixpath.join(folder, link.get("Target", ""))).lstrip("/")
            if link.get("Type", "").rpartition("/")[2] in kinds and target in names:
                yield target

    def _part(self, kind: str) -> Element:
        name = next(self._related(self._main, kind), None)
        return fromstring(self._archive.read(name)) if name else Element(kind)

    def _margins(self) -> list[Element]:
        blocks = []
        for name in self._related(self._main, "header", "footer"):
            root = fromstring(self._archive.read(name))
            for element in root.iter():  # its links and pictures are not the body's
                element.attrib = {key: value for key, value in element.items() if "relationships}" not in key}
            blocks += list(root)
        return blocks

    def _note_unread(self, document: Element) -> None:
        for element in document.iter():
            name = _name(element)
            if name in _UNREAD:
                self.unread.append(_UNREAD[name])
            self.has_pictures |= name in ("drawing", "pict")
            size = element.find("{*}extent") if name in ("inline", "anchor") else None
            if size is None or element.find(".//{*}pic") is None:
                continue
            if int(size.get("cx", 0)) * int(size.get("cy", 0)) > _LARGE_PICTURE:
                self.unread.append("a large picture")

    def _rewrite(self, parent: Element, paragraph_style: str | None = None) -> None:
        for element in parent:
            name = _name(element)
            if name in ("Choice", "del", "moveFrom"):  # mammoth reads the Fallback beside a Choice
                continue
            if name == "p":
                style = attribute(element.find("{*}pPr/{*}pStyle"))
                self._rewrite(element, style)
                self._number(element, style)
            elif name == "r":
                self._rewrite_run(element, paragraph_style)
            elif name in ("oMath", "oMathPara"):
                _flatten_equation(element, parent)
            else:
                if name == "drawing" and element.find(".//{*}txbxContent") is not None:
                    self.unread.append("a text box")
                elif name == "tr":
                    _fill_skipped_cells(element)
                elif name in _SAME_AS:
                    element.tag = _tag(element, _SAME_AS[name])
                self._rewrite(element, paragraph_style)

    def _rewrite_run(self, run: Element, paragraph_style: str | None) -> None:
        styles = [*self._chain(attribute(run.find("{*}rPr/{*}rStyle"))), *self._chain(paragraph_style)]
        for mark in ("strike", "dstrike", "vanish"):
            setting = _first([run, *styles], f"{{*}}rPr/{{*}}{mark}")
            if setting is not None and attribute(setting) not in ("0", "false", "off"):
                run[:] = run.findall("{*}fldChar")
                return
        properties = run.find("{*}rPr")
        raised = _first([run, *styles], "{*}rPr/{*}vertAlign")
        if (
            properties is not None
            and int(re.sub(r"\D.*", "", attribute(properties.find("{*}position")) or "") or 0) > 4
        ):
            raised = Element(_tag(run, "vertAlign"), {_tag(run, "val"): "superscript"})
        if properties is not None and raised is not None:
            properties.append(raised)
        font = attribute(run.find("{*}rPr/{*}rFonts"), "ascii") or ""
        if font.startswith("Wingdings"):
            _to_symbols(run, font)
        choices = run.find("{*}fldChar/{*}ffData/{*}ddList")
        if choices is not None:
            chosen = attribute(choices.find("{*}result")) or attribute(choices.find("{*}default")) or 0
            for entry in choices.findall("{*}listEntry")[int(chosen) :][:1]:
                SubElement(run, _tag(run, "t")).text = attribute(entry)
        self._rewrite(run, paragraph_style)

    def _number(self, paragraph: Element, style: str | None) -> None:
        owners = [paragraph, *self._chain(style)]
        name = attribute(_first(owners, "{*}pPr/{*}numPr/{*}numId"))
        if name is None or paragraph.find("{*}pPr/{*}rPr/{*}del") is not None:
            return
        label = self._numbering.label(name, attribute(_first(owners, "{*}pPr/{*}numPr/{*}ilvl")), style)
        if label:
            run = Element(_tag(paragraph, "r"))
            SubElement(run, _tag(paragraph, "t")).text = f"{label} "
            paragraph.insert(0, run)

    def _chain(self, name: str | None) -> list[Element]:
        """A style and those that it is based on."""
        chain: list[Element] = []
        while name is not None and name in self._styles and self._styles[name] not in chain:
            chain.append(self._styles[name])
            name = attribute(chain[-1].find("{*}basedOn"))
        return chain


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _tag(beside: Element, name: str) -> str:
    return f"{beside.tag.rpartition('}')[0]}}}{name}"


def _first(owners: list[Element], path: str) -> Element | None:
    return next((found for owner in owners for found in owner.iterfind(path)), None)


def _flatten_equation(equation: Element, paragraph: Element) -> None:
    """One with fractions or powers is left for mammoth to report, since its characters alone would mislead."""
    parts = [part for each in equation.findall("{*}oMath") or [equation] for part in each]
    if all(_name(part) == "r" for part in parts):
        text = "".join(each.text or "" for each in equation.iterfind(".//{*}t"))
        equation.clear()
        equation.tag = _tag(paragraph, "r")
        SubElement(equation, _tag(paragraph, "t")).text = text


def _to_symbols(run: Element, font: str) -> None:
    """In Wingdings a typed þ is a tick. mammoth knows that only of inserted symbols."""
    for text in run.findall("{*}t"):
        run.remove(text)
        for character in text.text or "":
            SubElement(run, _tag(run, "sym"), {_tag(run, "font"): font, _tag(run, "char"): f"{ord(character):04X}"})


def _fill_skipped_cells(row: Element) -> None:
    for _ in range(min(int(attribute(row.find("{*}trPr/{*}gridBefore")) or 0), 63)):
        row.insert(0, Element(_tag(row, "tc")))
