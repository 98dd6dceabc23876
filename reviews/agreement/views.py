from django.http import HttpRequest, HttpResponse

from annotation.access.permissions import Action, study_page
from annotation.models import Member
from reviews.agreement import annotators as annotators_page
from reviews.agreement import page as agreement_page
from reviews.figures.pages import figures_page


@study_page(Action.REVIEW)
def agreement(request: HttpRequest, member: Member) -> HttpResponse:
    return figures_page(request, member, agreement_page.blocks)


@study_page(Action.REVIEW)
def annotators(request: HttpRequest, member: Member) -> HttpResponse:
    return figures_page(request, member, annotators_page.blocks)
