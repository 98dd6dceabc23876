from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access.permissions import Action
from annotation.care import choices
from annotation.care.forms import CareForm, ChoicesForm
from annotation.queue import topics
from annotation.web.api import StudyView, described, serializer_for

Care = serializer_for(CareForm)
Choices = serializer_for(ChoicesForm)


class CareView(StudyView):
    needs = Action.LABEL
    to_change = Action.MANAGE

    @described("The content notice, the topics and the limits", gives=Care)
    def get(self, request: Request, slug: str) -> Response:
        return Response(self._care())

    @described("Change some of them", body=Care, gives=Care)
    def patch(self, request: Request, slug: str) -> Response:
        choices.configure(
            study=self.study, **self.cleaned(CareForm(self._care() | self.read(Care, partial=True)))
        )
        return Response(self._care())

    def _care(self) -> dict[str, object]:
        return dict(Care(vars(self.study) | {"topic_lines": topics.write(self.study.topics)}).data)


class ConsentView(StudyView):
    needs = Action.LABEL

    @described("Agree to the notice, and say what to leave out", body=Choices, gives=None)
    def put(self, request: Request, slug: str) -> Response:
        fields = self.cleaned(ChoicesForm(self.read(Choices), self.member))
        choices.consent(
            member=self.member, avoids=fields.get("avoids", []), daily_minutes=fields["daily_minutes"] or 0
        )
        return Response(status=204)

    @described("Withdraw consent", gives=None)
    def delete(self, request: Request, slug: str) -> Response:
        choices.withdraw(member=self.member)
        return Response(status=204)
