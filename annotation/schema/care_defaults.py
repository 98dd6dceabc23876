"""What a new study tells annotators, and the topics that they can leave out. An owner can change both."""

from typing import TypedDict

NOTICE = """\
You will read conversations in which people describe hard things: grief, anxiety, abuse, self-harm and \
thoughts of suicide. Some may stay with you afterwards.

- Taking part is your choice, and you can stop at any time.
- You can pass over any item with **I can't read this one**. You need give no reason, and it never counts against you.
- The study records your answers, your comments and the time that each item takes.
- The people who wrote these texts cannot be contacted from here. If one seems to be in danger, flag the item.

If the work affects you, stop and tell the study's owner or someone you trust."""

TOPICS = {
    "Suicide and self-harm": """suicid*, kill* myself, kill* himself, kill* herself, end* my life, end* it all,
        own life, want* to die, wanna die, better off dead, self harm*, selfharm*, cut* myself, hurt* myself,
        overdos*, kms, unalive*""",
    "Death and grief": """grief*, griev*, bereave*, died, dying, death*, passed away, funeral*, widow*,
        miscarr*, stillb*, hospice""",
    "Abuse and violence": """abus*, violen*, assault*, beat* me, hit* me, stalk*, murder*, bully*, bullied""",
    "Sexual violence": """rape*, raping, rapist*, molest*, incest*, groomed, sexual* assault*, sexual* abus*,
        sexual* harass*""",
    "Eating disorders": """eating disorder*, anorexi*, bulimi*, binge eat*, purging, starv* myself""",
    "Alcohol and drugs": """addict*, alcohol*, drunk, drinking, sober, sobriety, relaps*, drug*, heroin,
        cocaine, meth, opioid*""",
}


class Topic(TypedDict):
    name: str
    # Words and phrases that mark a dialogue as being about the topic. A * stands for any ending.
    words: list[str]


def topics() -> list[Topic]:
    return [
        {"name": name, "words": [word.strip() for word in words.split(",")]} for name, words in TOPICS.items()
    ]
