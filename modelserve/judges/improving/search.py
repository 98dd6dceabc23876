"""Searches for rules and examples that mend a judge's errors, with the optimiser of the `gepa` package.

GEPA keeps the pool of prompts, picks which to change next, and keeps a change that does better on a batch of training
cells. This module is its adapter. It asks every model itself, so that agreements to endpoints hold, and counts the
budget in prompts, since GEPA's own limit can be overrun by a whole step.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch
from gepa.core.result import GEPAResult
from gepa.core.state import GEPAState
from gepa.utils.stop_condition import NoImprovementStopper, ScoreThresholdStopper

from annotation.schema.kinds import kind_of
from modelserve.judges import errors, prompts
from modelserve.judges.errors import JudgedCell, WorkingCell
from modelserve.judges.improving import writer
from modelserve.judges.improving.plan import BATCH_SIZE, Plan, PromptChange
from modelserve.judges.improving.writer import Writer
from modelserve.llm.requests import ReportProgress, escape_markers
from modelserve.text.features import Features

MAX_RULES = 12
MAX_RULE_CHARACTERS = 400
MAX_ADDED_EXAMPLES = 4
# The search ends after this many steps in a row that found no better prompt.
PATIENCE = 12
# The parts of a candidate, which GEPA holds as text: a rule on each line, and indexes of training cells.
RULES = "rules"
EXAMPLES = "examples"
Candidate = dict[str, str]

TASK = """\
A language model, the judge, labels emotional-support conversations for a research team. These are its instructions:

{instructions}

Rules that were added to them so far:
{rules}

You will see cases that the judge got wrong, and then some that it got right. Work out what the team does that the \
instructions leave unsaid. Return the whole new list of rules: keep those that help, and mend or drop the others. \
Give at most {max_rules}, each of one or two sentences. A rule must hold for conversations that you have not seen, and \
must not spoil the cases that were right."""


@dataclass
class Outcome:
    # None if no prompt beat the judge's own on the validation cells.
    change: PromptChange | None
    # The mean agreement with people on the validation cells, from 0 to 1.
    before: float
    after: float
    prompts_tried: int
    spent: int
    # How many verdicts the changed prompts failed to give.
    missing: int


class _NoLog:
    """GEPA logs each candidate's text, which may retell a dialogue."""

    def log(self, message: str) -> None:
        pass


@dataclass
class Search:
    plan: Plan
    writer: Writer
    features: Features
    budget: int
    report: ReportProgress
    judging_count: int = 0
    judged_by_change: dict[PromptChange, dict[tuple[int, str], JudgedCell]] = field(default_factory=dict)
    # The last batch, as the candidate that is about to be changed judged it.
    batch: list[JudgedCell] = field(default_factory=list)
    # GEPA swallows whatever a proposal raises, even the job's cancellation, so it is raised again after the step.
    failure: Exception | None = None

    @property
    def spent(self) -> int:
        return self.judging_count + self.writer.prompt_count

    def run(self) -> Outcome:
        plan = self.plan
        # The judge's own verdicts are stored already, and cost nothing.
        self.judged_by_change[plan.start] = {
            judged.cell.unit: judged for judged in plan.training + plan.validation
        }
        start = {RULES: "\n".join(plan.start.rules)} | ({EXAMPLES: ""} if plan.can_add_examples else {})
        result: GEPAResult[JudgedCell, int] = optimize(
            seed_candidate=start,
            trainset=[judged.cell for judged in plan.training],
            valset=[judged.cell for judged in plan.validation],
            # The protocol declares `propose_new_texts` as an attribute, and here it is a method.
            adapter=self,  # type: ignore[arg-type]
            reflection_minibatch_size=BATCH_SIZE,
            stop_callbacks=[
                self._must_stop,
                NoImprovementStopper(PATIENCE),
                ScoreThresholdStopper(1),
            ],
            logger=_NoLog(),
            seed=self.writer.settings["seed"],
        )
        scores = result.val_aggregate_scores
        best = self._change(result.candidates[result.best_idx])
        return Outcome(
            change=None if best == plan.start else best,
            before=scores[0],
            after=scores[result.best_idx],
            prompts_tried=len(self.judged_by_change) - 1,
            spent=self.spent,
            missing=sum(
                judged.verdict is None
                for judged_by_unit in self.judged_by_change.values()
                for judged in judged_by_unit.values()
            ),
        )

    def _must_stop(self, gepa_state: GEPAState[JudgedCell, int]) -> bool:
        if self.failure:
            raise self.failure
        return self.spent + self.plan.step_cost > self.budget

    def _change(self, candidate: Candidate) -> PromptChange:
        indexes = map(int, candidate.get(EXAMPLES, "").split())
        return PromptChange(tuple(candidate[RULES].splitlines()), tuple(indexes))

    def evaluate(
        self, batch: list[WorkingCell], candidate: Candidate, capture_traces: bool = False
    ) -> EvaluationBatch[JudgedCell, JudgedCell]:
        change = self._change(candidate)
        judged_by_unit = self.judged_by_change.setdefault(change, {})
        if unjudged := [cell for cell in batch if cell.unit not in judged_by_unit]:
            judge = self.plan.judge_of(change, unjudged)
            cases = self.plan.cases_of(unjudged)
            verdicts = judge.verdicts(cases, self.features, lambda _: self.report(self.spent / self.budget))
            self.judging_count += len(judge.expected_requests(cases))
            for cell in unjudged:
                judged_by_unit[cell.unit] = JudgedCell(cell, verdicts.suggestions[cell.item].get(cell.key))
        outputs = [judged_by_unit[cell.unit] for cell in batch]
        return EvaluationBatch(outputs, list(map(self._score, outputs)), outputs if capture_traces else None)

    def _score(self, judged: JudgedCell) -> float:
        """A missing verdict scores 0, so that no prompt gains by dodging the hard cells."""
        if judged.verdict is None:
            return 0
        question = self.plan.question
        kind = kind_of(question)
        return 1 - kind.distance(question, judged.cell.label, kind.current(question, judged.verdict["value"]))

    def make_reflective_dataset(
        self,
        candidate: Candidate,
        eval_batch: EvaluationBatch[JudgedCell, JudgedCell],
        components_to_update: list[str],
    ) -> Mapping[str, Sequence[Mapping[str, object]]]:
        self.batch = eval_batch.outputs
        return {component: [] for component in components_to_update}

    def propose_new_texts(
        self,
        candidate: Candidate,
        reflective_dataset: Mapping[str, Sequence[Mapping[str, object]]],
        components_to_update: list[str],
    ) -> Candidate:
        question = self.plan.question
        wrong = [judged for judged in self.batch if errors.is_error(question, judged)]
        right = [judged for judged in self.batch if judged.verdict and judged not in wrong]
        if not wrong:
            return {}
        change = self._change(candidate)
        try:
            if components_to_update == [EXAMPLES]:
                return self._add_example(change, wrong)
            return self._rewrite_rules(change, wrong + right)
        except Exception as error:  # noqa: BLE001
            self.failure = error
            return {}

    def _add_example(self, change: PromptChange, wrong: list[JudgedCell]) -> Candidate:
        """The example is never shown for its own dialogue, so it is kept only if it helps with others."""
        wrong_units = {judged.cell.unit for judged in wrong}
        for index, judged in enumerate(self.plan.training):
            if judged.cell.unit in wrong_units and index not in change.examples:
                return {EXAMPLES: " ".join(map(str, [*change.examples, index][-MAX_ADDED_EXAMPLES:]))}
        return {}

    def _rewrite_rules(self, change: PromptChange, judged_cells: list[JudgedCell]) -> Candidate:
        question = self.plan.question
        evidence = list(errors.evidence(question, judged_cells))
        task = TASK.format(
            instructions="\n\n".join(
                filter(None, [self.plan.guidelines, prompts.describe_question(question)])
            ),
            rules="\n".join(f"- {rule}" for rule in change.rules) or "None yet.",
            max_rules=MAX_RULES,
        )
        entries = self.writer.write_list(task, evidence, RULES, {"type": "string"})
        if entries is None:
            return {}
        rules = [
            writer.one_line(escape_markers(rule))
            for rule in map(writer.one_line, entries)
            if 0 < len(rule) <= MAX_RULE_CHARACTERS and not writer.quotes_any(rule, evidence)
        ]
        return {RULES: "\n".join(list(dict.fromkeys(rules))[:MAX_RULES])}
