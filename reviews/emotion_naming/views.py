from typing import cast

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse

from annotation.access.permissions import Action, studies_of, study_page
from annotation.models import Member
from annotation.web.pages import page
from reviews.emotion_naming import masked_sets
from reviews.emotion_naming import page as feelings_page
from reviews.figures.pages import figures_context


@study_page(Action.REVIEW)
def feelings(request: HttpRequest, member: Member) -> HttpResponse:
    masked_studies = studies_of(cast(User, request.user)).filter(pk__in=masked_sets.made_from(member.study))
    return page(
        request,
        member,
        "emotion_naming/feelings.html",
        is_masked=masked_sets.measure_of(member.study) is not None,
        masked_studies=masked_studies,
        **figures_context(request, member, feelings_page.blocks),
    )
