"""Whether each reply reached its platform: `delivery_obligations` in `state.db`, from Hermes 0.19.

Hermes keeps about 500 rows, and none for a reply that it streamed.
"""

from contextlib import suppress
from pathlib import Path

from lens_exporter.common.errors import SourceError
from lens_exporter.model.chats import Delivery, DeliveryState
from lens_exporter.sources.hermes.cells import name
from lens_exporter.sources.hermes.chat_lines import chat_tag
from lens_exporter.sources.hermes.fields import Fields, moment, scalar, text
from lens_exporter.sources.hermes.home import store_path
from lens_exporter.sources.hermes.tables import TableFile

_MOST_ROWS = 100
_COLUMNS = ("platform", "chat_id", "state", "created_at", "updated_at", "adapter_profile")
_STATES = {
    "pending": DeliveryState.SENDING,
    "attempting": DeliveryState.SENDING,
    "delivered": DeliveryState.DELIVERED,
    "failed": DeliveryState.FAILED,
    "abandoned": DeliveryState.FAILED,
}


class Deliveries(TableFile[Delivery]):
    def __init__(self, home: Path) -> None:
        super().__init__(store_path(home), "delivery_obligations", _COLUMNS, _decode, _MOST_ROWS, is_optional=True)

    def refresh(self) -> bool:
        with suppress(SourceError):  # the store's own collector reports that
            return super().refresh()
        return False


def _decode(row: Fields) -> Delivery | None:
    platform, created_at = row.need("platform", text), row.need("created_at", moment)
    state = _STATES.get(row.need("state", text) or "")
    if not (platform and state and created_at):
        return None
    chat, updated_at = chat_tag(row.get("chat_id", scalar)), row.get("updated_at", moment) or created_at
    return Delivery(name(platform), chat, state, created_at, updated_at, row.get("adapter_profile", text) or "")
