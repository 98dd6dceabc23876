"""The conversations.json of ChatGPT's data export, in which each conversation is a tree of messages."""

from datetime import UTC, datetime
from typing import Any

from annotation.core.errors import Refused
from annotation.imports.readers.context import Context
from annotation.imports.readers.json_objects import flatten, id_of, make_turn
from annotation.imports.records import Record
from annotation.imports.summary import SummaryNote
from annotation.schema.scenes import Turn

# The export's other files, which hold no conversations.
EXTRAS = {"user.json", "message_feedback.json", "model_comparisons.json", "shared_conversations.json"}
OTHER_BRANCH = SummaryNote(
    "message had been edited or regenerated, and only its last version was kept",
    "messages had been edited or regenerated, and only their last versions were kept",
)
UNSEEN = SummaryNote(
    "message was an instruction, reasoning or a tool's, and was left out",
    "messages were instructions, reasoning or a tool's, and were left out",
)


def matches(fields: dict[str, object]) -> bool:
    nodes = fields.get("mapping")
    return isinstance(nodes, dict) and any(
        isinstance(node, dict) and "message" in node for node in nodes.values()
    )


def record(context: Context, place: str, fields: dict[str, Any]) -> Record:
    """Follows the branch that was last on screen."""
    nodes = fields["mapping"]
    node_id = fields.get("current_node")
    if not node_id:
        leaves = [key for key, node in nodes.items() if not node.get("children")]
        if len(leaves) != 1:
            raise Refused("the conversation has several branches, and no `current_node` says which was kept")
        [node_id] = leaves
    turns = []
    while node_id:
        # Taking each node out ends the walk even if the parents form a circle.
        node = nodes.pop(node_id)
        if message := node.get("message"):
            turn = _turn(message)
            turns += [turn] if turn else []
            context.notes[UNSEEN] += not turn and any(message["content"].get("parts", [True]))
        node_id = node.get("parent")
    context.notes[OTHER_BRANCH] += sum(bool(node.get("message")) for node in nodes.values())
    meta = {
        "title": fields.get("title"),
        "time": _time(fields.get("create_time")),
        "model": fields.get("default_model_slug"),
    }
    key = id_of(fields.get("conversation_id") or fields.get("id"))
    return Record(place, key, turns[::-1], meta=flatten(meta))


def _turn(message: dict[str, Any]) -> Turn | None:
    """Returns None for a message that was not on screen."""
    role = message["author"]["role"]
    metadata = message.get("metadata") or {}
    is_hidden = (
        metadata.get("is_visually_hidden_from_conversation") or message.get("recipient", "all") != "all"
    )
    parts = message["content"].get("parts") or []
    text = "\n".join(
        part if isinstance(part, str) else part.get("text") or f"[{part['content_type']}]" for part in parts
    )
    if role not in ("user", "assistant") or is_hidden or not text.strip():
        return None
    return make_turn(role, text, time=_time(message.get("create_time")), model=metadata.get("model_slug"))


def _time(seconds: float | None) -> str | None:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds") if seconds else None
