"""Notices a key of a chat's turns, such as `created_at`, that puts them in another order than their list does."""

import re

from annotation.core.errors import Refused, quoted
from annotation.core.text import folded
from annotation.imports.choices import NeedsChoice
from annotation.imports.readers.context import Context
from annotation.imports.readers.tables.turn_order import DAY_FIRST, MONTH_FIRST, NUMBER, sort_key
from annotation.schema.scenes import Turn

# Other numbers, such as scores and lengths, go up and down in any conversation.
ORDER_NAME = re.compile(
    r"(.*[ .])?((create |sent |start )?time|timestamp( ms)?|ts|date|(created|sent)( ?at| utc)?"
    r"|order|position|seq|sequence|index|idx|turn( ?(id|index|number))?)"
)


def in_order(turns: list[Turn], place: str, context: Context) -> list[Turn]:
    part_by_name = {folded(name): folded(part) for name, part in context.mapping.columns.items()}
    for key in turns[0].get("meta", {}) if turns else ():
        cells = [str(turn.get("meta", {}).get(key, "")) for turn in turns]
        part = part_by_name.get(folded(key))
        if part in ("order", "metadata"):
            context.column_names.add(folded(key))
        if part == "order":
            return [turns[index] for index in _stated_order(key, cells, context)]
        if part or (NUMBER.fullmatch(cells[0]) and not ORDER_NAME.fullmatch(folded(key))):
            continue
        orders = _orders(cells, context)
        if orders and sorted(orders[0]) not in orders and "order" not in part_by_name.values():
            raise NeedsChoice(
                f"By the key {quoted(key)}, a turn at {place} comes before an earlier one in its list. "
                "Does that key give the order of the turns?",
                "columns",
                {f"{key}=order": "yes, sort the turns by it", f"{key}=metadata": "no, keep the list's order"},
            )
    return turns


def _orders(cells: list[str], context: Context) -> list[list[int]]:
    """The cells' indexes in order, for each way to read their dates. It is [] if any is no number or time."""
    orders = []
    for dates in [context.mapping.dates] if context.mapping.dates else [DAY_FIRST, MONTH_FIRST]:
        positions = [position for cell in cells if (position := sort_key(cell, dates)) is not None]
        if len(positions) < len(cells):
            return []
        orders.append(sorted(range(len(cells)), key=positions.__getitem__))
    return orders


def _stated_order(key: str, cells: list[str], context: Context) -> list[int]:
    if not (orders := _orders(cells, context)):
        raise Refused(f"its turns are sorted by {quoted(key)}, so each needs a number or a time there")
    if orders[0] != orders[-1]:
        raise NeedsChoice(
            f"In the key {quoted(key)}, is the day or the month first? The order of the turns depends on it.",
            "dates",
            {DAY_FIRST: "the day", MONTH_FIRST: "the month"},
        )
    return orders[0]
