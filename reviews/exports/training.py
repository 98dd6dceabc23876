"""For training elsewhere: a folder that Hugging Face `datasets` loads."""

import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from django.template.loader import render_to_string

from annotation.core.errors import Refused
from annotation.schema.codebook import Codebook
from annotation.schema.kinds import kind_of
from reviews.exports import dialogues, long_tables
from reviews.exports.dialogues import Export
from reviews.exports.long_tables import Dialogue, Row, Table
from reviews.exports.sheets import Parquet
from reviews.exports.streams import Sink

CONTEXT_TURNS = 10


def settled(dialogue: Dialogue) -> Iterator[Row]:
    """For each thing asked: its decision and its majority, apart. Either may be missing."""
    decisions, votes = (
        {long_tables.place_of(each): each for each in dialogue.get("decisions", [])},
        long_tables.votes(dialogue),
    )
    for place in {**votes, **decisions}:
        given = [answer["value"] for answer in votes.get(place, [])]
        majority = next((value for value in given if 2 * given.count(value) > len(given)), None)
        yield dict(zip(("round", "turn", "candidate", "question"), place, strict=True)) | {
            "decided": place in decisions,
            "decision": decisions.get(place, {}).get("value"),
            "majority": majority,
            "votes": len(given),
        }


def _labels(dialogue: Dialogue, codebook: Codebook) -> Iterator[Row]:
    turns = dialogue["turns"]
    for row in settled(dialogue):
        part = None if row["candidate"] is None else dialogue["candidates"][row["candidate"]]
        at = part["after"] + 1 if part else len(turns) - 1 if row["turn"] is None else row["turn"]
        whole = part is None and row["turn"] is None
        before = turns[0 if whole else max(at - CONTEXT_TURNS, 0) : at]
        yield row | {
            "context": "\n".join(f"{t['role']}: {t['text']}" for t in before),
            "text": (part or turns[at])["text"],
        }


LABELS = Table(
    "Each thing asked, with its text, the turns before it, its decision and its majority answer.",
    long_tables.PLACE | {"context": str, "text": str, "decision": str, "majority": str, "votes": int},
    _labels,
)


def as_dataset(export: Export) -> Iterator[bytes]:
    """A zip of the folder, with a Parquet file for each table and split that has rows."""
    study, tables = export.study, {"labels": LABELS, **long_tables.TABLES}
    with TemporaryDirectory() as name:
        folder, writers = Path(name), dict[tuple[str, str], Parquet]()
        for dialogue in dialogues.native_dialogues(export):
            for title, table in tables.items():
                for row in table.rows(dialogue, study.codebook):
                    if (key := (title, dialogue["split"])) not in writers:
                        writers[key] = Parquet(folder / f"{title}-{key[1]}.parquet", table.columns)
                    writers[key].add(row)
        for writer in writers.values():
            writer.close()
        (folder / "README.md").write_text(
            _card(export, tables, Counter({key: w.count for key, w in writers.items()})), encoding="utf-8"
        )
        (folder / "codebook.yaml").write_text(
            yaml.safe_dump(study.codebook.stored, sort_keys=False, allow_unicode=True), encoding="utf-8"
        )
        with zipfile.ZipFile(sink := Sink(), "w") as archive:
            for path in sorted(folder.iterdir()):
                yield from sink.zipped(archive, path.name, path.open("rb"))
        yield from sink.drain()


def _card(export: Export, tables: dict[str, Table], counts: Counter[tuple[str, str]]) -> str:
    study, splits = export.study, ("train", "validation", "test")
    present = [name for name in tables if any(counts[name, split] for split in splits)]
    if not present:
        raise Refused("The study has no dialogues to export.")
    configs: list[dict[str, Any]] = [
        {
            "config_name": name,
            "data_files": [{"split": s, "path": f"{name}-{s}.parquet"} for s in splits if counts[name, s]],
        }
        for name in present
    ]
    configs[0]["default"] = True
    front = yaml.safe_dump(
        {"pretty_name": study.name, "tags": ["not-for-all-audiences"], "configs": configs}, sort_keys=False
    )
    context = {
        "study": study,
        "tables": [(name, tables[name].about, [counts[name, split] for split in splits]) for name in present],
        "questions": [(q, ", ".join(kind_of(q).labels(q).values())) for q in study.codebook.questions],
        "people": study.members.filter(answered__gt=0).count(),
    }
    return f"---\n{front}---\n{render_to_string('exports/card.md', context)}"
