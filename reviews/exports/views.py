from django.http import Http404, HttpRequest, StreamingHttpResponse

from annotation.models import Member
from annotation.studies.access import Action, study_page
from reviews.exports.formats import FORMATS


@study_page(Action.REVIEW)
def download(request: HttpRequest, member: Member, format: str) -> StreamingHttpResponse:
    if format not in FORMATS:
        raise Http404("There is no such format.")
    headers = {"Content-Disposition": f'attachment; filename="{member.study.slug}.{format}"'}
    return StreamingHttpResponse(FORMATS[format](member.study), "application/octet-stream", headers=headers)
