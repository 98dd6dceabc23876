"""How an improved judge's prompt differs from its parent's."""

from dataclasses import dataclass

from annotation.core import storage
from annotation.labelling import exposure
from annotation.models import Item, Member, Rater
from modelserve.judges.examples import Examples
from modelserve.judges.settings import ExampleSnapshot, rules_of, settings_of


@dataclass
class ShownChange:
    parent: Rater
    added_rules: list[str]
    kept_rules: list[str]
    dropped_rules: list[str]
    # As the prompt words them.
    added_examples: list[str]


def from_parent(member: Member, rater: Rater) -> ShownChange | None:
    """None for a judge that no search made. It records that the member sees people's labels on the examples."""
    settings = settings_of(rater)
    if "improvement" not in settings:
        return None
    study = member.study
    parent = study.raters.get(question=rater.question, name=settings["improvement"]["parent"])
    parent_settings = settings_of(parent)
    added_count = settings["shots"] * bool(settings["examples"])
    added_count -= parent_settings["shots"] * bool(parent_settings["examples"])
    snapshot: ExampleSnapshot = storage.snapshot(rater.folder)
    added: ExampleSnapshot = {
        "units": snapshot["units"][:added_count],
        "values": snapshot["values"][:added_count],
    }
    question = study.codebook_at(settings["codebook_version"]).by_id[rater.question]
    examples = Examples.from_snapshot(question, added, settings).pool
    exposure.record(member, Item.objects.filter(pk__in=[example.item for example in examples]))
    rules = rules_of(rater)
    parent_rules = rules_of(parent)
    return ShownChange(
        parent,
        added_rules=[rule for rule in rules if rule not in parent_rules],
        kept_rules=[rule for rule in rules if rule in parent_rules],
        dropped_rules=[rule for rule in parent_rules if rule not in rules],
        added_examples=[example.text for example in examples],
    )
