from django.urls import include, path

from reviews import api as figures
from reviews import views
from reviews.adjudication import api
from reviews.adjudication import views as adjudication
from reviews.exports import views as exports

study_pages = [
    path("agreement", views.agreement, name="agreement"),
    path("annotators", views.annotators, name="annotators"),
    path("findings", views.findings, name="findings"),
    path("findings/report", views.report, name="report"),
    path("findings/measures", views.measured, name="measures"),
    path("findings/measures/send", views.send_parted, name="send-parted"),
    path("findings/feelings", views.feelings, name="feelings"),
    path("models/trust", views.trust, name="trust"),
    path("adjudicate", adjudication.overview, name="adjudicate"),
    path("adjudicate/queue", adjudication.decide, name="decide"),
    path("adjudicate/batches/<int:pk>/undo", adjudication.undo, name="undo-batch"),
    path("export", exports.export, name="export"),
]
study_api = [
    path("agreement", figures.AgreementView.as_view(), name="api-agreement"),
    path("diagnosis", figures.DiagnosisView.as_view(), name="api-diagnosis"),
    path("annotators", figures.AnnotatorsView.as_view(), name="api-annotators"),
    path("findings", figures.FindingsView.as_view(), name="api-findings"),
    path("trust", figures.TrustView.as_view(), name="api-trust"),
    path("measures", figures.MeasuresView.as_view(), name="api-measures"),
    path("feelings", figures.FeelingsView.as_view(), name="api-feelings"),
    path("disputes", figures.DisputesView.as_view(), name="api-disputes"),
    path("report", figures.ReportView.as_view(), name="api-report"),
    path("export", figures.ExportView.as_view(), name="api-export"),
    path("batches", api.BatchesView.as_view(), name="api-batches"),
    path("batches/<int:pk>", api.BatchView.as_view(), name="api-batch"),
    path("claim", api.ClaimView.as_view(), name="api-claim"),
    path("items/<int:pk>/case", api.CaseView.as_view(), name="api-case"),
    path("items/<int:pk>/messages", api.MessageView.as_view(), name="api-message"),
]
urlpatterns = [
    path("studies/<slug:slug>/", include(study_pages)),
    path("api/studies/<slug:slug>/", include(study_api)),
]
