"""The conversations.json of ChatGPT's data export, in which each conversation is a tree of messages."""

import re
from datetime import UTC, datetime
from typing import Any

from annotation.core.errors import Refused
from annotation.imports.readers.containers.json_objects import flatten, id_of, make_turn
from annotation.imports.readers.context import Context
from annotation.imports.records import Record
from annotation.imports.summary import SummaryNote
from annotation.schema.scenes import Turn

# The export's other files: the account's details, and what was uploaded to a conversation.
EXTRA_FILE = re.compile(
    r"(user|user_settings|message_feedback|model_comparisons|shared_conversations|group_chats|shopping|sora"
    r"|export_manifest|library_files|conversation_asset_file_names)\.json|file[-_][^\W_]{16,}.*"
)
HIDDEN_FLAGS = (
    "is_visually_hidden_from_conversation",
    "is_user_system_message",
    "is_thinking_preamble_message",
)
# The app draws a citation, a link or a name from characters for private use: its kind, and then its arguments.
WIDGET = re.compile("( ?)\ue200(\\w+)\ue202([^\ue200\ue201]*)\ue201")
OLD_CITATION = re.compile(" ?\u3010[\\d:]+\u2020[^\u3010\u3011]*\u3011|[\ue203\ue204\ue206]")
ENTITY_NAME = re.compile(r'\["[^"]*",\s*"([^"]*)"')
EXTRA_LEFT_OUT = SummaryNote(
    "other file of ChatGPT's export, such as an upload or the account's details, was left out",
    "other files of ChatGPT's export, such as uploads or the account's details, were left out",
)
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
        leaves = nodes.keys() - {node.get("parent") for node in nodes.values()}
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
            context.notes[UNSEEN] += not turn and any(message["content"].get("parts") or [True])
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
    is_hidden = any(map(metadata.get, HIDDEN_FLAGS)) or message.get("recipient") not in (None, "all")
    text = "\n".join(filter(None, map(_part_text, message["content"].get("parts") or [])))
    if role not in ("user", "assistant") or is_hidden or not text.strip():
        return None
    return make_turn(role, text, time=_time(message.get("create_time")), model=metadata.get("model_slug"))


def _part_text(part: Any) -> str:
    """A spoken message has its transcription in one part, and points to the recording in another."""
    if isinstance(part, dict):
        kind = part["content_type"]
        return part.get("text") or ("" if "audio" in kind else f"[{kind.removesuffix('_asset_pointer')}]")
    return OLD_CITATION.sub("", WIDGET.sub(_widget_text, part or ""))


def _widget_text(widget: re.Match[str]) -> str:
    """A name or a link is part of its sentence. A citation or a gallery is not."""
    space, kind, arguments = widget.groups()
    if kind not in ("entity", "url", "link_title"):
        return ""
    name = ENTITY_NAME.match(arguments)
    return space + (name[1] if name else arguments.partition("\ue202")[0])


def _time(seconds: float | None) -> str | None:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds") if seconds else None
