"""Conversations between a responder and a model that plays a persona."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from annotation.schema.scenes import Turn
from modelserve.llm import multiple_choice
from modelserve.llm.requests import Message, Request, UsageEstimate, conversation
from modelserve.responders.simulation.personas import Persona
from modelserve.responders.writing import ReplyWriter

START, SUCCESS, FAILURE, MOST_ROUNDS = 40, 100, 10, 10
MOVES = {"much worse": -10, "worse": -5, "the same": 0, "better": 5, "much better": 10}
PART = (
    "You are playing a person who has come to talk about a difficulty. Stay in the part, and write as they would.\n"
    "Who you are: {0.background}\nWhat you need, and never say outright: {0.need}"
)
FEELING = f"(Out of the part: how does that reply leave you feeling? Answer with one of: {', '.join(MOVES)}.)"
GOING_ON = "(Your mood is {:.0f} out of 100. Say what you would say next, in a sentence or two.)"


@dataclass
class SimulatedDialogue:
    persona: Persona
    # Tells apart several talks of one persona.
    sample: int = 0
    turns: list[Turn] = field(default_factory=list)
    # At the start, and after each reply.
    emotions: list[float] = field(default_factory=lambda: [START])
    # Whether a model gave nothing usable, which ends the talk.
    broken: bool = False

    def __post_init__(self) -> None:
        self.turns.append({"role": "seeker", "text": self.persona.opening})

    @property
    def outcome(self) -> str:
        last = self.emotions[-1]
        return (
            "broken"
            if self.broken
            else "success"
            if last >= SUCCESS
            else "failure"
            if last < FAILURE
            else "neither"
        )


@dataclass
class Seeker:
    """A responder's model and decoding, with a persona in place of its system prompt."""

    writer: ReplyWriter

    def _hearing(self, talk: SimulatedDialogue, aside: str) -> list[Message]:
        turns = [
            {"role": "supporter", "text": "What is on your mind?"},
            *talk.turns,
            {"role": "supporter", "text": aside},
        ]
        return conversation(turns, PART.format(talk.persona), speaker="seeker")

    def feeling(self, talk: SimulatedDialogue) -> Request:
        return multiple_choice.request(self.writer.asker, self._hearing(talk, FEELING), list(MOVES))

    def going_on(self, talk: SimulatedDialogue) -> Request:
        usual = self.writer.request(0, [], talk.sample)
        return replace(usual, messages=self._hearing(talk, GOING_ON.format(talk.emotions[-1])))


def simulate(
    talks: Sequence[SimulatedDialogue],
    respond: Callable[[list[int], Callable[[float], None]], list[str]],
    seeker: Seeker,
    rounds: int,
    report: Callable[[float], None],
) -> None:
    """`respond` takes the places of the talks that are still going, and gives a reply for each, empty if it
    has none."""

    def going() -> list[int]:
        return [place for place, talk in enumerate(talks) if talk.outcome == "neither"]

    def say(role: str, places: list[int], texts: list[str]) -> None:
        for place, text in zip(places, texts, strict=True):
            talks[place].turns += [{"role": role, "text": text}] * bool(text)
            talks[place].broken = not text

    for number in range(rounds):

        def tick(_: float, number: int = number) -> None:
            report(number / rounds)

        if number:
            replies = seeker.writer.replies([seeker.going_on(talks[place]) for place in going()], tick)
            say("seeker", going(), [reply.text for reply in replies])
        say("supporter", going(), respond(going(), tick))
        own = [talks[place] for place in going()]
        for talk, reply in zip(
            own, seeker.writer.asker.ask(list(map(seeker.feeling, own)), tick), strict=True
        ):
            if shares := multiple_choice.shares(reply, list(MOVES)):
                move = sum(share * step for share, step in zip(shares, MOVES.values(), strict=True))
                talk.emotions.append(round(min(max(talk.emotions[-1] + move, 0), SUCCESS), 2))
                talk.turns[-1]["meta"] = {"emotion": talk.emotions[-1]}
            else:
                talk.broken = True


def estimate_usage(
    size: UsageEstimate,
    responder: ReplyWriter,
    seeker: Seeker,
    personas: Sequence[Persona],
    rounds: int,
    times: float,
) -> None:
    """At the most: as if every talk ran all its rounds, and every turn to its limit."""
    talk = SimulatedDialogue(personas[0])
    for number in range(rounds):
        requests = [responder.request(0, talk.turns)]
        for role, writer in (("supporter", responder), ("seeker", seeker.writer)):
            talk.turns.append({"role": role, "text": writer.longest})
        size.add(
            [*requests, seeker.feeling(talk), *[seeker.going_on(talk)] * bool(number)], times * len(personas)
        )
