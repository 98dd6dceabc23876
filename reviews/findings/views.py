from django.http import HttpRequest, HttpResponse

from annotation.access.permissions import Action, study_page
from annotation.models import Member
from reviews.figures.pages import figures_page
from reviews.findings import page as findings_page


@study_page(Action.REVIEW)
def findings(request: HttpRequest, member: Member) -> HttpResponse:
    return figures_page(request, member, findings_page.blocks)
