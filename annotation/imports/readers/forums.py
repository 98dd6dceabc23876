"""Threads, which come as a line for each message: Reddit's dumps and ConvoKit's corpora."""

import html
import re
from collections.abc import Iterable
from typing import Any

from annotation.core.errors import Refused
from annotation.core.text import folded
from annotation.imports.readers.context import Context
from annotation.imports.readers.json_objects import converted, flat, turn
from annotation.imports.records import Reading, Record

GONE = {"", "[deleted]", "[removed]", "[ removed by reddit ]", "[deleted by user]"}
BOT_NAME = re.compile(r"^AutoModerator$|(?:^|[-_])(?i:bot)(?:$|[-_\d])|[a-z]Bot(?![a-z])|-ModTeam$")
BOT_WORDS = re.compile(r"\bI(?: am|'m) a bot\b", re.IGNORECASE)


def _is_gone(text: str) -> bool:
    return text.strip().lower() in GONE


def reddit(context: Context, objects: Iterable[Any]) -> Reading:
    """Each post with its best-scored direct reply. The posts must come before the comments."""
    forums = {folded(name).removeprefix("r/"): concern for name, concern in context.mapping.forums.items()}
    posts: dict[str, tuple[Record, str]] = {}
    scores: dict[str, float] = {}

    def take(place: str, fields: dict[str, Any]) -> None:
        if "link_id" in fields:
            return reply(fields)
        forum, body = fields["subreddit"], fields.get("selftext") or ""
        if forums and folded(forum) not in forums:
            context.notes["posts were from other forums"] += 1
        elif _is_gone(fields["title"]) or (body.strip() and _is_gone(body)):
            context.notes["posts had been deleted"] += 1
        else:
            meta = {
                "forum": forum,
                "created_utc": fields.get("created_utc"),
                "concern": forums.get(folded(forum)),
            }
            text = html.unescape(f"{fields['title']}\n\n{body.strip()}".strip())
            record = Record(place, str(fields["id"]), [turn("seeker", text)], meta=flat(meta))
            posts.setdefault(f"t3_{fields['id']}", (record, fields.get("author") or ""))
        return None

    def reply(fields: dict[str, Any]) -> None:
        if (parent := fields["parent_id"]) not in posts:
            return
        (post, poster), author, body = posts[parent], fields.get("author") or "", fields["body"]
        official = (
            fields.get("distinguished")
            or fields.get("stickied")
            or BOT_NAME.search(author)
            or BOT_WORDS.search(body)
        )
        own = fields.get("is_submitter") or author == poster != "[deleted]"
        score = float(fields.get("score") or 0)
        if not (official or own or _is_gone(body)) and score > scores.get(parent, float("-inf")):
            scores[parent] = score
            post.turns[1:] = [turn("supporter", html.unescape(body), score=int(score))]

    yield from converted(objects, take, "a Reddit dump")
    if not scores and not context.mapping.unanswered:
        if context.limit:
            context.notes["posts are in view, and the first comments reply to none of them"] += len(posts)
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
            context.notes["posts had no usable reply, and were left out"] += 1


def convokit(context: Context, objects: Iterable[Any], conversations: dict[str, Any]) -> Reading:
    """A conversation's messages in the file's order. Whoever began it is the seeker. Speakers' names are not kept."""
    threads: dict[str, tuple[Record, list[str]]] = {}

    def take(place: str, fields: dict[str, Any]) -> None:
        key, speaker = (
            str(fields.get("conversation_id") or fields["root"]),
            str(fields.get("speaker") or fields["user"]),
        )
        text = fields["text"]
        if key not in threads:
            meta = conversations.get(key, {})
            meta = flat(meta.get("meta", meta))
            text = f"{meta.pop('title', '')}\n\n{'' if _is_gone(text) else text}".strip()
            threads[key] = Record(place, key, [], meta=meta), [speaker]
        record, speakers = threads[key]
        speakers += [speaker] * (speaker not in speakers)
        if _is_gone(text):
            context.notes["messages were empty or deleted, and were left out"] += 1
            return
        is_seeker = speaker == speakers[0] and not (record.turns and _is_gone(speaker))
        meta = {
            "id": fields["id"],
            "reply_to": fields.get("reply-to") or fields.get("reply_to"),
            "speaker": speakers.index(speaker) + 1,
        }
        record.turns.append(turn("seeker" if is_seeker else "supporter", text, **meta))

    yield from converted(objects, take, "a ConvoKit corpus")
    yield from (record for record, _ in threads.values() if record.turns)
