import re
from functools import cached_property
from itertools import islice
from typing import Any

from django import forms

from annotation.core import storage
from annotation.core.errors import Refused
from annotation.core.formatting import counted
from annotation.core.text import unused
from annotation.imports.sources import Source
from annotation.jobs import runner
from annotation.labels import raters
from annotation.models import Job, Measure, Rater, Study
from annotation.studies import candidates
from modelserve.emotion_naming import build_set, fill_blanks
from modelserve.llm.requests import UsageEstimate
from modelserve.operations.base import FileOperation, ModelOperation, Operation, Use
from modelserve.operations.fields import real, whole
from modelserve.text import posts
from reviews.emotion_naming import lexicon, masked_sets

LOOKED_AT, PREVIEWED, AROUND = 1_000, 20, 70


def _measure(study: Study) -> Measure:
    if measure := masked_sets.measure_of(study):
        return measure
    raise Refused(f"{study.name} is not a masked set. Build one from it first.")


class MaskFeelings(Operation):
    title, home = "Build a masked set", "feelings"
    about = (
        "Each word with which a seeker names their own feeling, in English, becomes a blank. "
        "The set is a new study with this one's team, and erasing a dialogue here erases its blanks."
    )

    name = forms.CharField(label="Name of the new study", required=False, max_length=200)
    leave_out = forms.CharField(label="Words not to ask about", required=False, max_length=5_000)
    size = whole("Most blanks", None, 1, 10**9, "From a random sample of dialogues. Empty for all.")

    def clean_leave_out(self) -> list[str]:
        return re.findall(r"[\w-]+", self.cleaned_data["leave_out"].casefold())

    @cached_property
    def sample(self) -> list[build_set.Mask]:
        return list(
            build_set.masks(posts.choose(self.study, {"size": LOOKED_AT})[0], self.cleaned_data["leave_out"])
        )

    def estimate(self) -> str:
        if not self.sample:
            raise Refused("No seeker here names a feeling in a way that can be masked.")
        times = max(self.study.dialogue_count / LOOKED_AT, 1)
        blanks = min(round(len(self.sample) * times), self.cleaned_data["size"] or 10**9)
        return (
            f"This makes {'about ' * (times > 1)}{counted(blanks, 'blank')}. "
            "Check that these are the writers' own feelings."
        )

    def preview(self) -> list[tuple[str, str, str]]:
        firsts = {mask.dialogue: mask for mask in self.sample}.values()
        return [
            (
                text[:start] if start <= AROUND else "… " + text[start - AROUND : start].partition(" ")[2],
                text[start:end],
                text[end:]
                if len(text) <= end + AROUND
                else text[end : end + AROUND].rpartition(" ")[0] + " …",
            )
            for *_, text, _, (_, start, end) in islice(firsts, PREVIEWED)
        ]

    def start(self) -> Job:
        name = self.cleaned_data["name"] or f"{self.study.name[:180]}: masked feelings"
        return runner.start(study=self.study, kind="mask", params=self.cleaned_data | {"name": name})


class NameFeelings(ModelOperation):
    title, home, folded_from = "Have a model name the feelings", "feelings", "shots"
    about = "A masked model, such as FacebookAI/roberta-base, a sequence-to-sequence one, or a chat model."

    mode = forms.ChoiceField(
        initial=fill_blanks.ZERO_SHOT,
        widget=forms.RadioSelect,
        choices=[
            (fill_blanks.ZERO_SHOT, "Zero-shot"),
            (fill_blanks.RANDOM, "With random examples"),
            (fill_blanks.NEAREST, "With the nearest examples"),
            (fill_blanks.REASONS, "Chain of thought, which a masked model cannot do"),
        ],
    )
    size = whole("Most blanks", None, 1, 10**9, "The same random ones for every model. Empty for all.")
    shots = whole("How many examples", 4, 1, 32)
    max_tokens = whole(
        "Most tokens to write", 300, 8, 100_000, "For a chain of thought, and for any endpoint."
    )
    temperature = real(None, 0, 0, 2)

    def uses(self) -> list[Use]:
        return [(self.cleaned_data, [self.study])]

    def estimate(self) -> str:
        _measure(self.study)
        how, every = self.cleaned_data, fill_blanks.blanks(self.study)
        if not (todo := every[: how["size"]]):
            raise Refused("The set has no blanks left.")
        some, mode = todo[:200], fill_blanks.RANDOM if how["mode"] == fill_blanks.NEAREST else how["mode"]
        requests = [
            fill_blanks.request(*each, how)
            for each in zip(some, fill_blanks.Examples(every, how).pick(some, mode), strict=True)
        ]
        return f"This fills {counted(len(todo), 'blank')}: {UsageEstimate().add(requests, len(todo) / len(some))}."

    def start(self) -> Job:
        study, how = self.study, self.cleaned_data
        stem = f"{how['model'].rstrip('/').rpartition('/')[2][:80]}, {how['mode']}"
        name = unused(stem, lambda name: study.raters.filter(name__iexact=name).exists())
        rater = raters.register(
            study=study,
            question=study.codebook.by_id[masked_sets.FEELING],
            recipe=Rater.GUESSER,
            name=name,
            settings=how,
        )
        return runner.start(study=study, kind="name", params={"rater": rater.pk})


class BetterWord(Operation):
    title, home = "Ask which word fits better", "feelings"
    about = "Annotators choose, blind, between the writer's word and a model's, where the two differ. It opens a round."

    rater = forms.ChoiceField(label="Model")
    size = whole("Blanks", 100, 1, 10**9, "A random sample.")

    def prepare(self) -> None:
        self.offer(
            "rater",
            list(
                self.study.raters.filter(question=masked_sets.FEELING)
                .order_by("-pk")
                .values_list("name", flat=True)
            ),
        )

    def start(self) -> None:
        _measure(self.study)
        rater = self.study.raters.get(question=masked_sets.FEELING, name=self.cleaned_data["rater"])
        said = {
            item: own.get(str(masked_sets.FEELING), {}).get("value", "")
            for item, own in rater.suggestions.values_list("item", "values")
        }
        differing = [
            (b, word)
            for b in fill_blanks.blanks(self.study)
            if (word := masked_sets.word_in(said.get(b.item, ""))) not in (None, b.word)
        ]
        if not differing:
            raise Refused(f"{rater.label} gave no word that differs from the writer's.")
        places = candidates.append(
            {
                blank.dialogue: [
                    {"source": s, "text": text, "after": 0}
                    for s, text in [(masked_sets.WRITER, blank.word), (rater.name, word)]
                ]
                for blank, word in differing[: self.cleaned_data["size"]]
            }
        )
        sampling = (
            f"a seeded random sample of {len(places):,} of the {len(differing):,} blanks on which "
            f"{rater.name} differs from the writer"
        )
        candidates.new_round(
            self.study,
            f"The writer or {rater.name}",
            sampling,
            places,
            shown=places,
            questions=[masked_sets.BETTER],
        )


class Lexicon(FileOperation):
    title, home = "Use your own lexicon", "feelings"
    about = "It gives each word its ten dimensions, for AccV and F1V. Scores are worked out again."

    file = forms.FileField(
        label="Lexicon",
        required=False,
        help_text="Your copy of NRC EmoLex's word-level file, or a table with a word and a column for each dimension. "
        "Empty to go back to the built-in one.",
    )

    def read(self, source: Source) -> Any:
        return lexicon.read(source)

    def start(self) -> None:
        measure, (path, name) = _measure(self.study), self.attached()
        own = {"lexicon": storage.read(path), "lexicon_name": name} if path else {}
        measure.settings = {"origin": measure.settings["origin"]} | own
        measure.save(update_fields=["settings"])
