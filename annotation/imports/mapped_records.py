"""Applies what the user asked of an import to each record, whichever reader it came from."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from annotation.core.errors import Refused
from annotation.core.text import composed, folded
from annotation.imports import formats, sources, unused_options
from annotation.imports.choices import Alternative, NeedsChoice
from annotation.imports.readers.context import Context
from annotation.imports.records import Entry, Problem, Record
from annotation.imports.renaming import Renamer
from annotation.imports.sources import Source

# What a browser or a file manager adds to the name of a second copy.
COPY_MARK = re.compile(r"( ?\(\d+\)| - Copy| copy( \d+)?)+$")


def read_mapped(files: list[Source], context: Context) -> Iterator[tuple[Source, Record | Problem]]:
    mapping = context.mapping
    renamer = Renamer(context) if mapping.renames else None
    has_problems = False
    question_by_field = {folded(field): question for question, field in mapping.questions.items()}
    for source, records in formats.read(files, context):
        _begin_file(source, context)
        prefix = f"{source.name}, " if len(files) > 1 else ""
        replaced_annotators: set[str] = set()
        for record in records:
            record.place = prefix + record.place
            if isinstance(record, Record):
                record.meta |= mapping.meta
                record.entries_only |= mapping.only_answers
                if mapping.without_answers:
                    record.entries = []
                if record.entries:
                    context.used_options.add("join_rows")
                for entry in record.entries:
                    entry.place = prefix + entry.place
                    # A table's reader has matched its columns to questions already.
                    if question_by_field and not context.plans[-1].row_is:
                        _assign_question(entry, question_by_field, context)
                    _assign_annotator(entry, source, context, replaced_annotators)
                    if mapping.after and isinstance(entry.value, str):
                        _take_label(entry, context)
                if renamer:
                    renamer.rename(record)
            else:
                has_problems = True
            yield source, record
    # Rows that were not read, or could not be, may be the ones that an option is for.
    if context.codebook and context.limit is None and (mapping.skip_problems or not has_problems):
        unused_options.refuse_any(context)


def propose_plan(files: list[Source], context: Context) -> None:
    """Reads the files to their end and stores nothing, so that `context` holds their plan."""
    with sources.expanded(files) as data_files:
        deque(read_mapped(data_files, context), maxlen=0)


def _begin_file(source: Source, context: Context) -> None:
    """A table's reader replaces the plan that is noted here, and its plan fits a table in any container."""
    mapping = context.mapping
    if mapping.format and mapping.format != context.format:
        raise Refused(
            f"The plan is for the format {mapping.format}, and {source.name} is read as {context.format}."
        )
    context.file_name = source.stem
    context.plans.append(replace(mapping, format=context.format))
    context.used_options |= unused_options.OPTIONS_BY_FORMAT.get(context.format, set())
    context.used_options |= formats.KEY_OPTIONS_BY_FORMAT.get(context.format, set())
    if context.format in formats.TABLE_FORMATS:
        context.used_options |= unused_options.FIELD_OPTIONS


def _assign_question(entry: Entry, question_by_field: dict[str, str], context: Context) -> None:
    entry.question = question_by_field.get(folded(entry.question), entry.question)
    if folded(entry.question) in map(folded, context.mapping.questions):
        context.used_options.add("questions")


def _assign_annotator(entry: Entry, source: Source, context: Context, replaced_annotators: set[str]) -> None:
    """Credits an answer to the person or machine that the mapping names, and asks if no one is named."""
    mapping = context.mapping
    if entry.section != "answers":
        return
    if not entry.annotator.isascii():
        entry.annotator = composed(entry.annotator)
    if mapping.rater:
        entry.section = "suggestions"
        entry.annotator = f"{mapping.rater} {entry.annotator}".strip()
        context.used_options.add("rater")
        return
    if mapping.annotator_per_file or (mapping.annotator and context.format in formats.WITH_LOCAL_USER_IDS):
        replaced_annotators.add(entry.annotator)
        if len(replaced_annotators) > 1:
            raise Refused(
                f"{source.name} names several annotators ({', '.join(sorted(replaced_annotators))}), "
                "so it cannot be one person's."
            )
    elif entry.annotator.strip():
        return
    if mapping.annotator_per_file:
        entry.annotator = composed(COPY_MARK.sub("", source.stem))
        context.used_options.add("annotator_per_file")
    elif mapping.annotator:
        entry.annotator = composed(mapping.annotator)
        context.used_options.add("annotator")
    # A blank cell in a table's annotator column stays blank, and is reported as a problem.
    elif context.codebook and "annotator" not in context.plans[-1].columns.values():
        raise NeedsChoice(
            f"{source.name} has answers to {entry.question}, and names no annotator. Whose are they?",
            "annotator",
            {"": "this person's"},
            Alternative(
                option="annotator_per_file", value="", meaning="each file is named for its annotator"
            ),
            Alternative(option="rater", value="", meaning="this machine's"),
            Alternative(option="without_answers", value="", meaning="leave the answers out"),
        )


def _take_label(entry: Entry, context: Context) -> None:
    """Keeps the number or words after the last marker, or the whole text if there are none."""
    _, has_marker, rest = entry.value.casefold().rpartition(context.mapping.after.casefold())
    label = re.match(r"[\s*:\[(]*(-?\d+(?:\.\d+)?|[^\n*.]*)", rest)
    if has_marker and label:
        entry.value = label[1].strip() or entry.value
        context.used_options.add("after")
