"""The share of a judge's verdicts that is missing, by stratum. Refusals gather on the gravest text, so a rate that
rests on the remaining verdicts can be far off."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from annotation.core.errors import Refused
from annotation.core.formatting import figure
from annotation.db import sql
from annotation.models import Rater
from annotation.schema.cells import cell_of
from reviews.figures import blocks
from reviews.figures.blocks import Block
from reviews.statistics.rates import rate
from reviews.votes import recoding, strata
from reviews.votes.scope import Scope

# The page is computed on the spot, so a larger run is sampled.
MAX_ITEMS = 5_000
CELLS = """
SELECT item.id, item.dialogue_id, cell.key, cell.is_missing
FROM (SELECT item.id, dialogue_id, "values", missing
      FROM annotation_suggestion JOIN annotation_item item ON item.id = item_id
      WHERE rater_id = %s ORDER BY draw LIMIT %s) item,
     LATERAL (SELECT jsonb_object_keys("values"), false
              UNION ALL SELECT jsonb_object_keys(missing), true) cell (key, is_missing)
"""
SOURCES = """
SELECT id, ARRAY(SELECT candidate ->> 'source' FROM jsonb_array_elements(candidates) candidate)
FROM annotation_dialogue WHERE id = ANY(%s)
"""


class JudgedCell(NamedTuple):
    item: int
    dialogue: int
    key: str
    is_missing: bool


@dataclass
class MissingShares:
    # The fields that the verdicts can be split by, and the one that they are.
    fields: list[str]
    field: str
    blocks: list[Block]


def shares(rater: Rater, field: str = "") -> MissingShares | None:
    """None if no verdict is missing. Without a `field`, it takes the one likeliest to be of interest."""
    if not rater.suggestions.filter(missing__isnull=False).exists():
        return None
    cells = [JudgedCell(*row) for row in sql.rows(CELLS, [rater.pk, MAX_ITEMS])]
    fields = [name for name in strata.fields(rater.study) if name != strata.VERSION]
    if rater.study.codebook.by_id[rater.question].about != "candidate" and strata.SOURCE in fields:
        fields.remove(strata.SOURCE)
    if field not in fields:
        field = next(iter(fields), "")
    is_missing = np.array([cell.is_missing for cell in cells], dtype=np.float64)
    dialogues = np.array([cell.dialogue for cell in cells], dtype=np.int64)
    sentence = f"The share of its verdicts that is missing is {figure(rate(is_missing, dialogues), '.1%')}."
    if rater.suggestions.count() > MAX_ITEMS:
        sentence += f" This goes by a random {MAX_ITEMS:,} of its items."
    page_blocks: list[Block] = [blocks.text(sentence)]
    if field:
        try:
            rows_by_stratum = _rows_by_stratum(rater, cells, field)
        except Refused as refusal:
            return MissingShares(fields, field, [*page_blocks, blocks.text(str(refusal), "note")])
        table_rows: list[blocks.Row] = [
            [
                stratum,
                blocks.count(int(is_missing[rows].sum())),
                blocks.estimate(rate(is_missing[rows], dialogues[rows]), ".1%"),
            ]
            for stratum, rows in rows_by_stratum.items()
        ]
        note = "Where the shares differ, the judge's rates in those strata cannot be compared as they stand."
        page_blocks.append(blocks.table(f"Missing by {field}", ["", "Missing", "Share"], table_rows, note))
    return MissingShares(fields, field, page_blocks)


def _rows_by_stratum(rater: Rater, cells: list[JudgedCell], field: str) -> dict[str, list[int]]:
    if field == strata.SOURCE:
        names = _sources(cells)
        order = sorted(set(names))
    else:
        ids = [cell.item if field.startswith(strata.ANSWER) else cell.dialogue for cell in cells]
        scope = Scope(rater.study)
        splitter = scope.splitter if field.startswith(strata.ANSWER) else strata.Splitter(rater.study, {})
        split = splitter.of_ids(field, np.array(ids, dtype=np.int64))
        names = [split.names[code] for code in split.code]
        order = split.names
    rows_by_name = defaultdict(list)
    for row, name in enumerate(names):
        rows_by_name[name].append(row)
    return {name: rows_by_name[name] for name in order}


def _sources(cells: list[JudgedCell]) -> list[str]:
    sources = dict(sql.rows(SOURCES, [sql.as_array(list({cell.dialogue for cell in cells}))]))
    candidates = (cell_of(cell.key).candidate or 0 for cell in cells)
    return [
        recoding.source_name(sources[cell.dialogue][index], index)
        for cell, index in zip(cells, candidates, strict=True)
    ]
