from django.urls import include, path

from reviews.agreement import views as agreement
from reviews.exports import views as exports

study_pages = [
    path("agreement", agreement.agreement, name="agreement"),
    path("export.<slug:format>", exports.download, name="export"),
]
urlpatterns = [path("studies/<slug:slug>/", include(study_pages))]
