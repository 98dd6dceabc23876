"""Threads, which come as a line for each message: Reddit's dumps and ConvoKit's corpora."""

import html
import re
from typing import Any

from annotation.core.errors import Refused
from annotation.core.text import folded
from annotation.imports.readers.containers.json_objects import Objects, flatten, make_turn, to_records
from annotation.imports.readers.context import Context
from annotation.imports.records import Record, Records
from annotation.imports.summary import SummaryNote

DELETED = {"", "[deleted]", "[removed]", "[ removed by reddit ]", "[deleted by user]"}
BOT_NAME = re.compile(r"^AutoModerator$|(?:^|[-_])(?i:bot)(?:$|[-_\d])|[a-z]Bot(?![a-z])|-ModTeam$")
BOT_WORDS = re.compile(r"\bI(?: am|'m) a bot\b", re.IGNORECASE)

OTHER_FORUM = SummaryNote("post was from another forum", "posts were from other forums")
DELETED_POST = SummaryNote("post had been deleted", "posts had been deleted")
NO_REPLY = SummaryNote(
    "post had no usable reply, and was left out", "posts had no usable reply, and were left out"
)
NO_REPLY_IN_PREVIEW = SummaryNote(
    "post is in view, and none of the first comments replies to it",
    "posts are in view, and the first comments reply to none of them",
)
DELETED_MESSAGE = SummaryNote(
    "message was empty or deleted, and was left out", "messages were empty or deleted, and were left out"
)


def _is_deleted(text: str) -> bool:
    return text.strip().lower() in DELETED


def reddit(context: Context, objects: Objects) -> Records:
    """Yields each post with its best-scored direct reply. The posts must come before the comments."""
    concern_by_forum = {
        folded(name).removeprefix("r/"): concern for name, concern in context.mapping.forums.items()
    }
    # By the id with which a comment names its post: the post and its author, and the score of its best reply.
    posts: dict[str, tuple[Record, str]] = {}
    best_scores: dict[str, float] = {}

    def add_object(place: str, fields: dict[str, Any]) -> None:
        if "link_id" in fields:
            add_comment(fields)
            return
        forum = fields["subreddit"]
        body = fields.get("selftext") or ""
        if concern_by_forum and folded(forum) not in concern_by_forum:
            context.notes[OTHER_FORUM] += 1
        elif _is_deleted(fields["title"]) or (body.strip() and _is_deleted(body)):
            context.notes[DELETED_POST] += 1
        else:
            meta = {
                "forum": forum,
                "created_utc": fields.get("created_utc"),
                "concern": concern_by_forum.get(folded(forum)),
            }
            text = html.unescape(f"{fields['title']}\n\n{body.strip()}".strip())
            record = Record(place, str(fields["id"]), [make_turn("seeker", text)], meta=flatten(meta))
            posts.setdefault(f"t3_{fields['id']}", (record, fields.get("author") or ""))

    def add_comment(fields: dict[str, Any]) -> None:
        if (parent := fields["parent_id"]) not in posts:
            return
        post, poster = posts[parent]
        author = fields.get("author") or ""
        body = fields["body"]
        is_moderator_or_bot = (
            fields.get("distinguished")
            or fields.get("stickied")
            or BOT_NAME.search(author)
            or BOT_WORDS.search(body)
        )
        is_by_poster = fields.get("is_submitter") or author == poster != "[deleted]"
        score = float(fields.get("score") or 0)
        if is_moderator_or_bot or is_by_poster or _is_deleted(body):
            return
        if score > best_scores.get(parent, float("-inf")):
            best_scores[parent] = score
            post.turns[1:] = [make_turn("supporter", html.unescape(body), score=int(score))]

    yield from to_records(objects, add_object, "a Reddit dump")
    if not best_scores and not context.mapping.unanswered:
        if context.limit:
            context.notes[NO_REPLY_IN_PREVIEW] += len(posts)
            return
        raise Refused(
            f"No comment here is a usable reply to any of the {len(posts):,} posts. "
            "Give the dump of posts together with "
            "the dump of their comments, or choose to keep posts that have no reply."
        )
    for post, _ in posts.values():
        if len(post.turns) > 1 or context.mapping.unanswered:
            yield post
        else:
            context.notes[NO_REPLY] += 1


def convokit(context: Context, objects: Objects, conversations: dict[str, Any]) -> Records:
    """Yields each conversation with its messages in the file's order. Whoever began it is the seeker. Speakers'
    names are not kept."""
    # By conversation id: the record, and its speakers in order of appearance.
    threads: dict[str, tuple[Record, list[str]]] = {}

    def add_message(place: str, fields: dict[str, Any]) -> None:
        key = str(fields.get("conversation_id") or fields["root"])
        speaker = str(fields.get("speaker") or fields["user"])
        text = fields["text"]
        if key not in threads:
            conversation = conversations.get(key, {})
            meta = flatten(conversation.get("meta", conversation))
            text = f"{meta.pop('title', '')}\n\n{'' if _is_deleted(text) else text}".strip()
            threads[key] = Record(place, key, [], meta=meta), [speaker]
        record, speakers = threads[key]
        if speaker not in speakers:
            speakers.append(speaker)
        if _is_deleted(text):
            context.notes[DELETED_MESSAGE] += 1
            return
        # All deleted accounts have one name, so a later message under it need not be the seeker's.
        is_seeker = speaker == speakers[0] and not (record.turns and _is_deleted(speaker))
        turn = make_turn(
            "seeker" if is_seeker else "supporter",
            text,
            id=fields["id"],
            reply_to=fields.get("reply-to") or fields.get("reply_to"),
            speaker=speakers.index(speaker) + 1,
        )
        record.turns.append(turn)

    yield from to_records(objects, add_message, "a ConvoKit corpus")
    yield from (record for record, _ in threads.values() if record.turns)
