"""Reads a file's roles and labels under other names, without taking one for the other."""

from typing import Any

from annotation.core.text import folded
from annotation.imports.readers.context import Context
from annotation.imports.records import Record
from annotation.schema.scenes import SIDES


class Renamer:
    """Speakers 1 and 2 may stand beside ratings 1 and 2. The new name tells which of them is meant."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.new_by_old = {folded(old): new for old, new in context.mapping.renames.items()}
        questions = context.codebook.questions if context.codebook else []
        # For each old name, the questions that have its new name as an option.
        self.questions_by_old = {
            old: {folded(question.name) for question in questions if folded(new) in question.by_name}
            for old, new in self.new_by_old.items()
        }
        self.renamed_roles: set[str] = set()

    def rename(self, record: Record) -> None:
        for turn in record.turns:
            old = folded(turn["role"])
            new = self.new_by_old.get(old)
            if new and (folded(new) in SIDES or not self.questions_by_old[old]):
                turn["role"] = new.lower()
                self.renamed_roles.add(old)
                self.context.used_options.add("renames")
        for entry in record.entries:
            entry.value = self._renamed(entry.value, folded(entry.question))

    def _renamed(self, value: Any, question_name: str) -> Any:
        if isinstance(value, list):
            return [self._renamed(element, question_name) for element in value]
        if isinstance(value, dict):
            return value | {"option": self._renamed(value.get("option"), question_name)}
        old = folded(str(value))
        if value is None or old not in self.new_by_old:
            return value
        if questions := self.questions_by_old[old]:
            is_meant = question_name in questions
        else:
            is_meant = old not in self.renamed_roles and not (
                old.isdigit() and folded(self.new_by_old[old]) in SIDES
            )
        if not is_meant:
            return value
        self.context.used_options.add("renames")
        return self.new_by_old[old]
