from django.urls import path

from modelserve import api, views

urlpatterns = [
    path("api/studies/<slug:slug>/raters", api.RatersView.as_view(), name="api-raters"),
    path("studies/<slug:slug>/models", views.models, name="models"),
    path("studies/<slug:slug>/models/retrain", views.retrain, name="retrain"),
]
