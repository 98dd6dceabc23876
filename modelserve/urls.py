from django.urls import path

from modelserve import views

urlpatterns = [
    path("studies/<slug:slug>/models", views.models, name="models"),
    path("studies/<slug:slug>/models/retrain", views.retrain, name="retrain"),
]
