from datetime import UTC, datetime
from typing import Any

from django.http import HttpRequest, HttpResponse

from annotation.models import Member
from annotation.pages import page
from annotation.studies.access import Action, study_page
from reviews import charts
from reviews.agreement import summary
from reviews.charts import Point


@study_page(Action.REVIEW)
def agreement(request: HttpRequest, member: Member) -> HttpResponse:
    result = summary.of_study(member.study, clean=request.GET.get("answers") != "all")
    for name, figures in result["questions"].items():
        figures["chart"] = _chart(name, figures["trend"])
    return page(request, member, "agreement/agreement.html", **result)


def _chart(name: str, trend: list[dict[str, Any]]) -> str:
    if len(trend) < 2:
        return ""
    series = {
        "Alpha, with interval": [
            Point(*(p["alpha"][k] for k in ("n", "value", "low", "high"))) for p in trend
        ]
    }
    for busiest in sorted(trend[-1]["pairs"], key=lambda pair: -pair["n"])[: len(charts.DASHES)]:
        points = [
            Point(point["alpha"]["n"], pair["kappa"])
            for point in trend
            for pair in point["pairs"]
            if pair["annotators"] == busiest["annotators"] and pair["kappa"] is not None
        ]
        if points:
            series["Kappa, " + " & ".join(busiest["annotators"])] = points
    labels = [
        (p["alpha"]["n"], f"n = {p['alpha']['n']:,}", f"{datetime.fromtimestamp(p['time'], UTC):%d %b %H:%M}")
        for p in (trend[0], trend[len(trend) // 2], trend[-1])
    ]
    return charts.lines(f"Agreement on {name} as answers arrived", series, labels)
