"""What a study should hold after any sequence of actions, worked out with none of the product's code."""

from collections import Counter
from dataclasses import dataclass, field

CODEBOOK = """
questions:
  - {name: risk, kind: choice, options: ["Yes", "No", Unsure]}
  - {name: kind, kind: choice, options: [Self, Others], when: {question: risk, is: "Yes"}}
"""
OPTIONS = {"risk": ["Yes", "No", "Unsure"], "kind": ["Self", "Others"]}
VALUES = [
    {"risk": "Yes", "kind": "Self"},
    {"risk": "Yes", "kind": "Others"},
    {"risk": "No"},
    {"risk": "Unsure"},
]


@dataclass
class Answer:
    values: dict
    # As they stood while the answer was clean.
    clean: dict
    counted: bool = True
    batch: int | None = None


@dataclass
class Decision:
    value: str | None
    rule: str
    batch: int | None = None


@dataclass
class Dialogue:
    reference: bool
    batch: int
    answers: dict = field(default_factory=dict)
    decisions: dict = field(default_factory=dict)
    # Questions that a reviewer has decided at some time.
    reviewed: set = field(default_factory=set)
    # People who have seen others' answers, who are to look again, and who declined it.
    exposed: set = field(default_factory=set)
    sent_back: set = field(default_factory=set)
    declined: set = field(default_factory=set)
    extra_opinion: str = "not asked"


@dataclass
class Model:
    dialogues: dict = field(default_factory=dict)
    erased: set = field(default_factory=set)
    paused: set = field(default_factory=set)
    # The option that Unsure is merged into, if any.
    merged_into: str | None = None
    retired: bool = False
    assisted: bool = False

    def read(self, value):
        return self.merged_into if value == "Unsure" and self.merged_into else value

    def votes(self, dialogue, question):
        counted = [answer.values for answer in dialogue.answers.values() if answer.counted]
        return [self.read(values[question]) for values in counted if question in values]

    def winner(self, dialogue, question, rule):
        votes = self.votes(dialogue, question)
        for value, count in Counter(votes).items():
            if count == len(votes) or (rule == "majority" and count > len(votes) / 2):
                return value
        return None

    def store(self, dialogue, name, values, *, clean, counted):
        """A first answer, or a revision. What reads the same as before stays as it was stored."""
        answer = dialogue.answers.get(name)
        before = answer.values if answer else {}
        values = {q: before[q] if self.read(before.get(q)) == value else value for q, value in values.items()}
        if answer is None:
            answer = dialogue.answers[name] = Answer(values, values if clean else {}, counted)
        elif clean and answer.clean == before:
            answer.clean = values
        answer.values = values
        dialogue.sent_back.discard(name)
        if answer.counted:
            self.reopen(dialogue, {q: value for q, value in values.items() if before.get(q) != value})

    def reopen(self, dialogue, new_votes):
        for question in OPTIONS:
            if question in dialogue.decisions and not self._stands(dialogue, question, new_votes):
                del dialogue.decisions[question]

    def _stands(self, dialogue, question, new_votes):
        decision = dialogue.decisions[question]
        if question == "kind":
            if "risk" not in dialogue.decisions:
                return False
            if self.read(dialogue.decisions["risk"].value) != "Yes":
                return decision.value is None
        if decision.value is None:
            return False
        if decision.rule == "reviewer":
            return self.read(new_votes.get(question, decision.value)) == self.read(decision.value)
        return self.winner(dialogue, question, decision.rule) == self.read(decision.value)

    def is_out(self, dialogue):
        return bool(dialogue.sent_back - self.paused) or dialogue.extra_opinion == "asked"

    def accept(self, dialogue, rule, batch, *, wants_more):
        for question in [] if self.is_out(dialogue) else OPTIONS:
            votes = self.votes(dialogue, question)
            if question in dialogue.decisions or question in dialogue.reviewed or len(votes) < 1 + wants_more:
                continue
            risk = dialogue.decisions.get("risk")
            if question == "kind" and risk and self.read(risk.value) != "Yes":
                dialogue.decisions[question] = Decision(None, rule, batch)
            elif (question == "risk" or risk) and (value := self.winner(dialogue, question, rule)):
                dialogue.decisions[question] = Decision(
                    value, "majority" if len(set(votes)) > 1 else "unanimous", batch
                )

    def decide(self, dialogue, values):
        for question in OPTIONS:
            earlier, value = dialogue.decisions.get(question), values.get(question)
            if value or earlier or self.votes(dialogue, question):
                kept = earlier and self.read(earlier.value) == value
                dialogue.decisions[question] = Decision(earlier.value if kept else value, "reviewer")
                dialogue.reviewed.add(question)

    def is_disputed(self, dialogue):
        open_votes = {q: self.votes(dialogue, q) for q in OPTIONS if q not in dialogue.decisions}
        needs_review = any(len(set(v)) > 1 or (v and q in dialogue.reviewed) for q, v in open_votes.items())
        return needs_review and not self.is_out(dialogue)

    def export(self):
        """By dialogue: whether it is a reference one, its counted answers, those kept aside, and its decisions."""

        def cells(dialogue, counted):
            return sorted(
                (name, question, self.read(value), self.read(answer.clean.get(question)))
                for name, answer in dialogue.answers.items()
                for question, value in answer.values.items()
                if answer.counted == counted
            )

        return {
            key: (
                dialogue.reference,
                cells(dialogue, True),
                cells(dialogue, False),
                {question: (self.read(d.value), d.rule) for question, d in dialogue.decisions.items()},
            )
            for key, dialogue in self.dialogues.items()
        }
