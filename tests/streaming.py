"""Stream small tables as if they were large. Import the fixture where it is needed."""

from collections import Counter

import pytest

from prepline.fitting.sources import opening as sources, streamed


@pytest.fixture
def stream(monkeypatch):
    """Called with the rows of a piece, it gives a list that gains each pass's summaries, counted by class."""
    passes, run = [], streamed.Stream.run

    def recorded(self, jobs, *rest):
        passes.append(Counter(type(summary).__name__ for job in jobs for summary in job.summaries))
        return run(self, jobs, *rest)

    def cut(rows):
        monkeypatch.setattr(sources, "MEMORY_LIMIT", 0)
        monkeypatch.setattr(streamed, "piece_rows", lambda _: rows)
        monkeypatch.setattr(streamed.Stream, "run", recorded)
        passes.clear()
        return passes

    return cut
