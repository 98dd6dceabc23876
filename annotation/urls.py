from django.contrib.auth import views as auth
from django.urls import include, path

from annotation import pages
from annotation.accounts import views as accounts
from annotation.files import views as files
from annotation.jobs import views as jobs
from annotation.labelling import api
from annotation.labelling import views as labelling
from annotation.studies import team_views as team
from annotation.studies import views as studies

study_pages = [
    path("", studies.overview, name="study"),
    path("label", labelling.label, name="label"),
    path("import", files.upload, name="upload"),
    path("settings", studies.settings, name="settings"),
    path("team", team.team, name="team"),
    path("team/<int:pk>", team.change, name="member"),
    path("team/<int:pk>/invite", team.invite_named, name="invite-named"),
    path("invitations/<int:pk>/withdraw", team.withdraw, name="withdraw"),
    path("jobs/<int:pk>", jobs.detail, name="job"),
    path("jobs/<int:pk>/cancel", jobs.cancel, name="cancel-job"),
]
study_api = [
    path("codebook", api.CodebookView.as_view(), name="api-codebook"),
    path("queue", api.QueueView.as_view(), name="api-queue"),
    path("leases/<int:pk>", api.LeaseView.as_view(), name="api-lease"),
    path("leases/<int:pk>/answer", api.AnswerView.as_view(), name="api-answer"),
    path("leases/<int:pk>/skip", api.SkipView.as_view(), name="api-skip"),
    path("leases/<int:pk>/draft", api.DraftView.as_view(), name="api-draft"),
]
urlpatterns = [
    path("api/studies/<slug:slug>/", include(study_api)),
    path("studies/<slug:slug>/", include(study_pages)),
    path("", studies.home, name="home"),
    path("new", studies.new, name="new-study"),
    path("sample", studies.new_sample, name="new-sample"),
    path("join/<slug:token>", accounts.join, name="join"),
    path("login", auth.LoginView.as_view(template_name="accounts/login.html"), name="login"),
    path("logout", auth.LogoutView.as_view(), name="logout"),
    path("health", pages.health, name="health"),
]
