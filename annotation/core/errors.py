from collections.abc import Sequence

SHOWN = 20


class Refused(Exception):
    """Input that cannot be accepted. Pages, the API, commands and jobs all show its message as it is."""

    status = 400

    @classmethod
    def listing(cls, heading: str, problems: Sequence[str]) -> "Refused":
        lines = [heading, *(f"- {problem}" for problem in problems[:SHOWN])]
        if len(problems) > SHOWN:
            lines.append(f"- and {len(problems) - SHOWN:,} more")
        return cls("\n".join(lines))


class Outdated(Refused):
    """What the user had before them has changed since, so what they sent would overwrite something unseen."""

    status = 409


def quoted(value: object) -> str:
    """A user's value, short enough for a message."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
