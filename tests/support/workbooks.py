"""Reads a workbook by the file format's own rules, with nothing of the library that wrote it."""

import io
import re
from xml.etree import ElementTree
from zipfile import ZipFile


def read_xlsx(content):
    """Rows of text, floats and None. No cell may hold a formula or a link."""
    with ZipFile(io.BytesIO(content)) as book:
        strings = ElementTree.fromstring(book.read("xl/sharedStrings.xml"))
        sheet = ElementTree.fromstring(book.read("xl/worksheets/sheet1.xml"))
    assert not sheet.findall(".//{*}f") + sheet.findall(".//{*}hyperlink")
    texts = [_unescaped("".join(item.itertext())) for item in strings]
    cells = {}
    for cell in sheet.findall(".//{*}c"):
        letter, number = re.fullmatch(r"([A-Z])(\d+)", cell.get("r")).groups()
        value = cell.findtext("{*}v")
        place = int(number) - 1, ord(letter) - ord("A")
        cells[place] = texts[int(value)] if cell.get("t") == "s" else float(value)
    height, width = (max(each) + 1 for each in zip(*cells, strict=True))
    return [[cells.get((row, column)) for column in range(width)] for row in range(height)]


def _unescaped(text):
    return re.sub(r"_x([0-9A-Fa-f]{4})_", lambda found: chr(int(found[1], 16)), text)
