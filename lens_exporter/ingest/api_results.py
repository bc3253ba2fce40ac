"""Book the model calls and errors of one chunk of log, by day and by session, for the reliability scores."""

from collections import Counter, defaultdict

from lens_exporter.common.clock import DAY
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.model_work import ApiResults, SessionModel
from lens_exporter.ledger.sessions import Holder
from lens_exporter.model.names import UNKNOWN


class ApiResultBatch:
    def __init__(self, ledger: Ledger) -> None:
        self._work = ledger.work
        self._days: dict[tuple[str, int, str], ApiResults] = defaultdict(ApiResults)
        self._latencies: dict[tuple[str, float, str], list[float]] = defaultdict(list)
        self._successes: dict[tuple[int, str], float] = {}
        self._errors: dict[tuple[int, str], float] = {}

    def add_success(self, holder: Holder, model: str, at: float, seconds: float) -> None:
        self._latencies[holder.profile, at // DAY, model or UNKNOWN].append(seconds)
        self._successes[holder.session, model] = at

    def add_error(self, holder: Holder, model: str, at: float, kind: str) -> None:
        errors = self._days[holder.profile, int(at // DAY), model or UNKNOWN].errors
        errors[kind] = errors.get(kind, 0) + 1
        self._errors[holder.session, model] = at

    def add_fallback(self, holder: Holder, model: str, at: float) -> None:
        self._days[holder.profile, int(at // DAY), model or UNKNOWN].fallbacks += 1

    def write(self) -> None:
        for (profile, day, model), seconds in self._latencies.items():
            self._days[profile, int(day), model].latencies = Counter(seconds)
        self._work.add_api_results(self._days)
        self._work.note_use(
            SessionModel(
                session,
                model,
                last_success=self._successes.get((session, model), 0),
                last_error=self._errors.get((session, model), 0),
            )
            for session, model in self._successes | self._errors
            if session and model
        )
