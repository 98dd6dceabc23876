"""Conversations between a responder and a model that plays a persona."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypedDict

from annotation.schema.scenes import Turn
from modelserve.llm import multiple_choice
from modelserve.llm.requests import Message, ReportProgress, Request, UsageEstimate, chat_messages
from modelserve.responders.simulation.personas import Persona
from modelserve.responders.writing import ReplyWriter

# The seeker's emotion begins at START. A conversation ends when it reaches SUCCESS or falls under FAILURE.
START = 40
SUCCESS = 100
FAILURE = 10
MAX_ROUNDS = 10
EMOTION_CHANGES = {"much worse": -10, "worse": -5, "the same": 0, "better": 5, "much better": 10}
PERSONA_PROMPT = (
    "You are playing a person who has come to talk about a difficulty. Stay in the part, and write as they would.\n"
    "Who you are: {0.background}\nWhat you need, and never say outright: {0.need}"
)
EMOTION_PROMPT = (
    "(Out of the part: how does that reply leave you feeling? "
    f"Answer with one of: {', '.join(EMOTION_CHANGES)}.)"
)
NEXT_TURN_PROMPT = "(Your mood is {:.0f} out of 100. Say what you would say next, in a sentence or two.)"

Outcome = Literal["broken", "success", "failure", "neither"]
# Takes the indexes of the dialogues that are still going, and returns a reply for each, empty if it has none.
Respond = Callable[[list[int], ReportProgress], list[str]]


class SeekerParams(TypedDict):
    """The parameters of any job that simulates seekers."""

    # The id of the responder that plays the seeker.
    seeker: int
    # The most replies in one conversation.
    rounds: int
    # The user's personas as YAML, or empty for the built-in ones.
    personas: str


@dataclass
class SimulatedDialogue:
    persona: Persona
    # Tells apart several dialogues with one persona.
    sample: int = 0
    turns: list[Turn] = field(default_factory=list)
    # The seeker's emotion at the start, and after each reply.
    emotions: list[float] = field(default_factory=lambda: [START])
    # Whether a model gave nothing usable, which ends the dialogue.
    broken: bool = False

    def __post_init__(self) -> None:
        self.turns.append({"role": "seeker", "text": self.persona.opening})

    @property
    def outcome(self) -> Outcome:
        if self.broken:
            return "broken"
        if self.emotions[-1] >= SUCCESS:
            return "success"
        return "failure" if self.emotions[-1] < FAILURE else "neither"

    def add_turn(self, role: str, text: str) -> None:
        if text:
            self.turns.append({"role": role, "text": text})
        else:
            self.broken = True

    def update_emotion(self, probabilities: Sequence[float] | None) -> None:
        """Moves the emotion by its expected change, given the probability of each of EMOTION_CHANGES."""
        if not probabilities:
            self.broken = True
            return
        change = sum(p * step for p, step in zip(probabilities, EMOTION_CHANGES.values(), strict=True))
        self.emotions.append(round(min(max(self.emotions[-1] + change, 0), SUCCESS), 2))
        self.turns[-1]["meta"] = {"emotion": self.emotions[-1]}


@dataclass
class Seeker:
    """A responder's model and decoding settings, with a persona in place of its system prompt."""

    writer: ReplyWriter

    def emotion_request(self, dialogue: SimulatedDialogue) -> Request:
        return multiple_choice.request(
            self.writer.llm,
            self._messages(dialogue, EMOTION_PROMPT),
            list(EMOTION_CHANGES),
            max_tokens=self.writer.settings["max_tokens"],
        )

    def next_turn_request(self, dialogue: SimulatedDialogue) -> Request:
        messages = self._messages(dialogue, NEXT_TURN_PROMPT.format(dialogue.emotions[-1]))
        return replace(self.writer.request(0, [], dialogue.sample), messages=messages)

    def _messages(self, dialogue: SimulatedDialogue, instruction: str) -> list[Message]:
        turns: list[Turn] = [
            {"role": "supporter", "text": "What is on your mind?"},
            *dialogue.turns,
            {"role": "supporter", "text": instruction},
        ]
        return chat_messages(turns, PERSONA_PROMPT.format(dialogue.persona), speaker="seeker")


def simulate(
    dialogues: Sequence[SimulatedDialogue],
    respond: Respond,
    seeker: Seeker,
    rounds: int,
    report: ReportProgress,
) -> None:
    """Carries all the dialogues on together. In each round the seeker speaks, gets a reply, and says how it felt."""

    def ongoing() -> list[int]:
        return [index for index, dialogue in enumerate(dialogues) if dialogue.outcome == "neither"]

    for number in range(rounds):

        def report_round(_: float, number: int = number) -> None:
            report(number / rounds)

        # In the first round the seeker's turn is the persona's opening.
        if number:
            active = [dialogues[index] for index in ongoing()]
            replies = seeker.writer.replies(list(map(seeker.next_turn_request, active)), report_round)
            for dialogue, reply in zip(active, replies, strict=True):
                dialogue.add_turn("seeker", reply.text)
        indexes = ongoing()
        for index, text in zip(indexes, respond(indexes, report_round), strict=True):
            dialogues[index].add_turn("supporter", text)
        active = [dialogues[index] for index in ongoing()]
        replies = seeker.writer.llm.ask(list(map(seeker.emotion_request, active)), report_round)
        for dialogue, reply in zip(active, replies, strict=True):
            dialogue.update_emotion(multiple_choice.probabilities(reply, list(EMOTION_CHANGES)))


def estimate_usage(
    usage: UsageEstimate,
    responder: ReplyWriter,
    seeker: Seeker,
    personas: Sequence[Persona],
    rounds: int,
    samples: float,
) -> None:
    """Adds an upper bound to `usage`, as if every dialogue ran all its rounds and every turn ran to its limit."""
    dialogue = SimulatedDialogue(personas[0])
    for number in range(rounds):
        requests = [responder.request(0, dialogue.turns)]
        dialogue.add_turn("supporter", responder.longest_reply)
        dialogue.add_turn("seeker", seeker.writer.longest_reply)
        requests.append(seeker.emotion_request(dialogue))
        if number:
            requests.append(seeker.next_turn_request(dialogue))
        usage.add(requests, samples * len(personas))
