"""The text of a Word document, as the lines of a transcript."""

import re
from typing import Any

from annotation.core.errors import Refused
from annotation.core.text import folded
from annotation.imports import sources
from annotation.imports.readers.transcripts import transcripts
from annotation.imports.sources import Source

BLOCKS = "./w:p | ./w:tbl/w:tr | ./w:sdt/w:sdtContent/w:p | ./w:sdt/w:sdtContent/w:tbl/w:tr"
# The runs as they read with every tracked change accepted.
RUNS = ".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or ancestor::w:txbxContent)]"
# A hanging indent sets the speaker apart with a tab, and needs no colon.
NAME_AND_TAB = re.compile(rf"^{transcripts.NAME}\t+(?![\t:]|[\[(]?{transcripts.CLOCK})")
SPEAKER_HEADINGS = {"speaker", "role", "name", "who"}


def text_of(source: Source) -> str:
    import docx
    from docx.opc.exceptions import OpcError

    try:
        sources.check_document(source)
        with source.path.open("rb") as file:
            body = docx.Document(file).element.body
    except (*sources.ARCHIVE_ERRORS, OpcError, KeyError, ValueError, SyntaxError):
        raise Refused(
            f"{source.name} cannot be opened as a Word document. Remove any password, and save it again as .docx."
        ) from None
    return "\n".join(
        _row_text(block)
        if block.tag.endswith("}tr")
        else NAME_AND_TAB.sub(r"\g<label>: ", _paragraph_text(block))
        for block in body.xpath(BLOCKS)
    )


def _paragraph_text(paragraph: Any) -> str:
    return "".join(run.text for run in paragraph.xpath(RUNS))


def _row_text(row: Any) -> str:
    """A table's row has a speaker and then words, and perhaps a line number and a time. Further cells, such as a
    coder's, become notes."""
    cells = ["\n".join(map(_paragraph_text, cell.xpath(".//w:p"))).strip() for cell in row.xpath("./w:tc")]
    times = [cell for cell in cells if transcripts.TIME_LINE.fullmatch(cell)]
    cells = [cell for cell in cells if cell not in times]
    if len(cells) > 2 and cells[0].rstrip(".").isdigit():
        del cells[0]
    if len(cells) < 2:
        return "".join(cells)
    if SPEAKER_HEADINGS.intersection(map(folded, cells[:-1])):
        return f"[{', '.join(cells)}]"
    speaker, words, *others = cells
    line = " ".join([*times[:1], f"{speaker.rstrip(':')}:", words]) if speaker else words
    return "\n".join([line, *(f"[{' '.join(cell.split())}]" for cell in others if cell)])
