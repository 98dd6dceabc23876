from django.urls import include, path

from modelserve import api, views

study_pages = [
    path("models", views.models, name="models"),
    path("models/retrain", views.retrain, name="retrain"),
    path("models/strategy", views.strategy, name="strategy"),
    path("models/replay", views.replay, name="replay"),
    path("models/<int:pk>", views.version, name="version"),
    path("models/<int:pk>/act", views.act, name="act-on-version"),
    path("models/<int:pk>/weights", views.weights, name="weights"),
    path("models/<int:pk>/lend", views.lend, name="lend"),
]
urlpatterns = [
    path("api/studies/<slug:slug>/raters", api.RatersView.as_view(), name="api-raters"),
    path("api/studies/<slug:slug>/raters/<int:pk>", api.RaterView.as_view(), name="api-rater"),
    path("studies/<slug:slug>/", include(study_pages)),
    path("workers", views.workers, name="workers"),
]
