"""A table of figures as CSV and as LaTeX."""

import csv
import io

from reviews.exports.sheets import as_text
from reviews.figures.blocks import Block, Cell

LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\\": r"\textbackslash{}", "\n": " ", "\r": " "}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
)


def as_csv(table: Block) -> str:
    """In full precision, with a column each for a figure's value, its bounds and its n."""
    parts = [
        max((list(cell.get("numbers", ["value"])) for cell in column), key=len)
        for column in zip(*table["rows"], strict=True)
    ]
    header = [
        name if part == "value" else f"{name} {part}"
        for name, own in zip(table["header"], parts, strict=False)
        for part in own
    ]
    rows = [
        [
            cell.get("numbers", {"value": cell["text"]}).get(part)
            for cell, own in zip(row, parts, strict=True)
            for part in own
        ]
        for row in table["rows"]
    ]
    csv.writer(text := io.StringIO()).writerows([as_text(cell) for cell in row] for row in [header, *rows])
    return f"\ufeff{text.getvalue()}"


def as_latex(table: Block) -> str:
    """Needs the booktabs package."""
    caption = f"{table['title']}. {table['note']}".strip().translate(LATEX)
    lines = [
        *(r"\begin{table}", r"\centering\footnotesize", rf"\caption{{{caption}}}"),
        rf"\begin{{tabular}}{{l{'r' * (len(table['header']) - 1)}}}",
        r"\toprule",
        " & ".join(name.translate(LATEX) for name in table["header"]) + r" \\",
        r"\midrule",
        *(" & ".join(map(_latex_cell, row)) + r" \\" for row in table["rows"]),
        *(r"\bottomrule", r"\end{tabular}", r"\end{table}", ""),
    ]
    return "\n".join(lines)


def _latex_cell(cell: Cell) -> str:
    text: str = cell["text"].translate(LATEX)
    if "bounds" not in cell:
        return text
    bounds = "" if cell["numbers"]["low"] is None else f"{cell['bounds'].translate(LATEX)}; "
    return rf"\shortstack[r]{{{text}\\\scriptsize({bounds}$n$ = {cell['n']})}}"
