from django.urls import include, path

from reviews import views
from reviews.adjudication import api
from reviews.adjudication import views as adjudication
from reviews.exports import views as exports

study_pages = [
    path("agreement", views.agreement, name="agreement"),
    path("annotators", views.annotators, name="annotators"),
    path("findings", views.findings, name="findings"),
    path("findings/report", views.report, name="report"),
    path("adjudicate", adjudication.overview, name="adjudicate"),
    path("adjudicate/queue", adjudication.decide, name="decide"),
    path("adjudicate/batches/<int:pk>/undo", adjudication.undo, name="undo-batch"),
    path("export.<slug:format>", exports.download, name="export"),
]
study_api = [
    path("items/<int:pk>/case", api.CaseView.as_view(), name="api-case"),
    path("items/<int:pk>/messages", api.MessageView.as_view(), name="api-message"),
]
urlpatterns = [
    path("studies/<slug:slug>/", include(study_pages)),
    path("api/studies/<slug:slug>/", include(study_api)),
]
