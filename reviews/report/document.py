"""The report: one HTML file that needs nothing else, with each table and figure inside it as a download."""

from base64 import b64encode
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from django.contrib.staticfiles import finders
from django.http import HttpResponse
from django.template.loader import render_to_string
from django.utils.text import slugify

from annotation.models import Member, Study
from reviews.agreement import anchoring
from reviews.agreement import page as agreement
from reviews.emotion_naming import page as feelings
from reviews.figures import blocks as make
from reviews.figures.blocks import Block
from reviews.figures.cache import computation
from reviews.findings import page as findings
from reviews.outcomes import page as helping
from reviews.report import methods, tables
from reviews.trust import page as trust
from reviews.votes.scope import Scope
from reviews.votes.strata import SOURCE


@computation(
    "report",
    fields=("by", "within", "round", "rater", "ranking", "names"),
    reads_every_dialogue=lambda study: study.measures.exists(),
    pages=6,
)
def blocks(scope: Scope) -> list[Block]:
    # Agreement is split by what describes the post, as Mild against Severe does.
    by_post = replace(scope, rater="", by=scope.within if scope.by == SOURCE else scope.by)
    vars(by_post).update({name: getattr(scope, name) for name in ("chosen_round", "people", "splitter")})
    return [
        *(make.part("Methods"), *methods.blocks(by_post)),
        *(make.part("Agreement"), *agreement.blocks(by_post), *anchoring.effect(scope)),
        *(make.part("Findings"), *findings.blocks(scope)),
        *_part("Judges", trust.blocks(scope)),
        *_part("Measures", helping.blocks(by_post)),
        *_part("Naming feelings", feelings.blocks(scope)),
    ]


def _part(title: str, found: list[Block]) -> list[Block]:
    return [make.part(title), *found] if found else []


def render(
    study: Study, found: list[Block], computed_at: datetime | None, *, names: bool, actor: str = ""
) -> str:
    """Each copy enters the audit trail, as an export does. `names` says how its blocks name people."""
    study.events.create(
        actor=actor, action="export", detail=f"report, with {'names' if names else 'pseudonyms'}"
    )
    for block in found:
        name = slugify(block.get("title", ""))[:80] or "figures"
        if block["type"] == "table":
            block["files"] = [
                _file(name, "csv", "text/csv", tables.as_csv(block)),
                _file(name, "tex", "text/x-tex", tables.as_latex(block)),
            ]
        elif block["type"] == "chart":
            block["files"] = [_file(name, "svg", "image/svg+xml", block["svg"])]
    style = Path(str(finders.find("css/site.css"))).read_text()
    context = {
        "study": study,
        "blocks": found,
        "computed_at": computed_at,
        "style": style,
        "standalone": True,
    }
    return render_to_string("report/report.html", context)


def response(
    member: Member, found: list[Block], computed_at: datetime | None, *, names: bool
) -> HttpResponse:
    study = member.study
    headers = {"Content-Disposition": f'attachment; filename="{study.slug}-report.html"'}
    return HttpResponse(render(study, found, computed_at, names=names, actor=member.name), headers=headers)


def _file(name: str, suffix: str, kind: str, content: str) -> dict[str, str]:
    label = "LaTeX" if suffix == "tex" else suffix.upper()
    return {
        "name": f"{name}.{suffix}",
        "label": label,
        "url": f"data:{kind};base64,{b64encode(content.encode()).decode()}",
    }
