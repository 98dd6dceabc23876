"""The job that runs responders against personas and stores the talks as dialogues, and what its page shows."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import orjson
from django.urls import reverse

from annotation.core.formatting import counted, figure
from annotation.imports import uploads
from annotation.imports.mapping import Mapping
from annotation.jobs import runner
from annotation.jobs.runner import Run
from annotation.models import Job, Responder
from modelserve.responders import records
from modelserve.responders.simulation import conversations, personas
from modelserve.responders.simulation.conversations import Seeker, SimulatedDialogue
from modelserve.responders.writing import ReplyWriter
from reviews.figures import blocks as make
from reviews.figures import charts
from reviews.figures.blocks import Block
from reviews.figures.charts import Point
from reviews.statistics import means, rates

CAVEAT = "This is the mood of a simulation, played by {}. It says nothing sure about how a person would feel."


@runner.job("simulate", queue="long", title="Simulating seekers", resumable=True)
def simulate_seekers(run: Run[Any]) -> Any:
    study, params = run.job.study, run.job.params
    seeker = Seeker(ReplyWriter(Responder.objects.get(pk=params["seeker"]), study))
    held: dict[Responder, list[SimulatedDialogue]] = {}
    for number, pk in enumerate(params["responders"]):
        writer = ReplyWriter(Responder.objects.get(pk=pk), study)
        own = held[writer.responder] = [
            SimulatedDialogue(persona, sample)
            for persona in personas.read(params["personas"], params["part"])
            for sample in range(params["count"])
        ]

        def respond(
            places: list[int],
            report: Callable[[float], None],
            writer: ReplyWriter = writer,
            own: list[SimulatedDialogue] = own,
        ) -> list[str]:
            requests = [writer.request(0, own[place].turns, own[place].sample) for place in places]
            return [reply.text for reply in writer.replies(requests, report)]

        share = 1 / len(params["responders"])
        report = run.stage(f"{writer.responder.name} is talking", number * share, (number + 1) * share)
        conversations.simulate(own, respond, seeker, params["rounds"], report)
    run.report("Storing the dialogues", 1)
    lines = [
        _dialogue(f"simulated-{run.job.pk}-{number}-{talk.persona.id}-{talk.sample + 1}", responder, talk)
        for number, (responder, own) in enumerate(held.items(), 1)
        for talk in own
        if len(talk.turns) > 1
    ]
    with TemporaryDirectory() as folder:
        (path := Path(folder) / "simulated.jsonl").write_bytes(b"\n".join(lines))
        if lines:
            uploads.import_now(study=study, paths=[path], mapping=Mapping())
    stored = f"{reverse('browse', args=[study.slug])}?field=origin&value=simulated"
    return {
        "message": f"Stored {counted(len(lines), 'simulated dialogue')}.",
        "seeker": seeker.writer.responder.name,
        "talks": [
            [
                records.key_of(responder, study),
                [[talk.persona.id, talk.outcome, talk.emotions] for talk in own],
            ]
            for responder, own in held.items()
        ],
        "links": [
            ["See the emotion by turn", reverse("outcome", args=[study.slug, run.job.pk])],
            ["Read them", stored],
        ],
    }


def _dialogue(key: str, responder: Responder, talk: SimulatedDialogue) -> bytes:
    meta = {
        "origin": "simulated",
        "written_by": "language models",
        "responder": responder.name,
        "group": f"persona {talk.persona.id}",
        "outcome": talk.outcome,
        "final_emotion": talk.emotions[-1],
    }
    return orjson.dumps({"id": key, "meta": meta, "turns": talk.turns})


def figures(job: Job) -> dict[str, dict[str, Any]]:
    """By responder. A talk that has ended keeps its last emotion, and a broken one counts for nothing."""
    found: dict[str, dict[str, Any]] = {}
    rounds, first = job.params["rounds"], None
    for name, own in job.result["talks"]:
        persona = np.unique([talk[0] for talk in own], return_inverse=True)[1]
        outcome = np.array([talk[1] for talk in own])
        course = np.array([(talk[2] + talk[2][-1:] * rounds)[: rounds + 1] for talk in own], dtype=np.float64)
        whole = outcome != "broken"
        first = first or (course[:, -1], whole)
        both = whole & first[1]
        found[name] = {
            "course": [means.mean(column[whole], persona[whole]) for column in course.T],
            **{
                each: rates.rate(1.0 * (outcome == each)[whole], persona[whole])
                for each in ("success", "failure")
            },
            "broken": int((~whole).sum()),
            "gain": means.mean((course[:, -1] - first[0])[both], persona[both]) if found else None,
        }
    return found


def blocks(job: Job) -> Iterator[Block]:
    found = figures(job)
    ends = "; ".join(f"{figure(own['course'][-1], '.1f')} with {name}" for name, own in found.items())
    yield make.text(f"From {conversations.START}, the simulated emotion ends at {ends}.", "lead")
    yield make.text(CAVEAT.format(job.result["seeker"]), "note")
    series = {
        name: [Point(turn, each.value, each.low, each.high) for turn, each in enumerate(own["course"])]
        for name, own in found.items()
        if own["course"][0].n
    }
    if series:
        title, ticks = (
            "Mean emotion after each reply",
            [(t, str(t), "") for t in range(job.params["rounds"] + 1)],
        )
        yield make.chart(title, charts.lines(title, series, ticks, (0, 100)))
    rows = [
        [
            name,
            make.estimate(own["course"][-1], ".1f"),
            make.estimate(own["gain"], ".1f") if own["gain"] else "",
            *(make.estimate(own[each], ".0%") for each in ("success", "failure")),
            make.count(own["broken"]),
        ]
        for name, own in found.items()
    ]
    note = (
        f"Success is reaching {conversations.SUCCESS}, and failure falling under {conversations.FAILURE}. "
        "A talk is broken, and left out, if a model "
        "gave nothing usable. Intervals allow for talks that share a persona."
    )
    yield make.table(
        "How the talks ended",
        ["", "Final emotion", "Minus the first row", "Success", "Failure", "Broken"],
        rows,
        note,
    )
