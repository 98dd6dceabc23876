from django.http import HttpRequest, HttpResponse

from annotation.access.permissions import Action, study_page
from annotation.models import Member
from annotation.web.pages import page
from reviews.figures.pages import figures_context
from reviews.report import document


@study_page(Action.REVIEW)
def report(request: HttpRequest, member: Member) -> HttpResponse:
    """Sends the file at once if it is up to date, and otherwise a page that follows its job."""
    context = figures_context(request, member, document.blocks)
    fetched = context["fetched"]
    if (
        not fetched
        or not fetched.data
        or "waiting" in request.GET
        or (fetched.stale and "stored" not in request.GET)
    ):
        return page(request, member, "report/report_page.html", **context)
    names = context["form"].cleaned_data["names"]
    return document.response(member, fetched.data, fetched.computed_at, names=names)
