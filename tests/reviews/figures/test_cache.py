import sys
from types import ModuleType

from reviews.figures import cache


def test_importing_statsmodels_does_not_count_as_slow_figures(study, monkeypatch):
    def compute(scope):
        monkeypatch.setitem(sys.modules, "statsmodels", ModuleType("statsmodels"))
        return []

    computation = cache.Computation("test", compute, (), lambda study: False, pages=1)
    monkeypatch.delitem(sys.modules, "statsmodels", raising=False)
    cache.fetch(study, computation, {}, for_page=False)
    assert study.results.get().seconds == 0
    study.results.update(stamp="outdated")
    cache.fetch(study, computation, {}, for_page=False)
    assert study.results.get().seconds > 0
