"""Follows the gallery, which other processes change, for the recognisers and the console."""

import asyncio
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from faceocc_stream.errors import FaceoccError
from faceocc_stream.service.metrics import Metrics
from faceocc_stream.settings.config import Config
from faceocc_stream.store import database
from faceocc_stream.store.changes import Changes
from faceocc_stream.store.gallery import Gallery

log = logging.getLogger(__name__)
POLL_S = 0.5


class GalleryFeed:
    def __init__(self, config: Config, metrics: Metrics) -> None:
        self.revision = 0
        self.fault: str | None = None
        self._names: frozenset[str] = frozenset()
        self._config = config
        self._metrics = metrics
        self._connection = database.connect(config.data)
        self._gallery = Gallery(self._connection)
        self._thread = ThreadPoolExecutor(1, "gallery")
        self._loop = asyncio.get_running_loop()
        self._poked = asyncio.Event()
        self._moved = asyncio.Event()
        self._encoding: threading.Thread | None = None
        self._read()

    def poke(self) -> None:
        self._loop.call_soon_threadsafe(self._poked.set)

    async def follow(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._poked.wait(), POLL_S)
            self._poked.clear()
            await self.names()

    async def wait(self, seconds: float) -> None:
        """Until the gallery changes, or for `seconds`."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._moved.wait(), seconds)

    async def names(self) -> frozenset[str]:
        """Who is enrolled at this moment."""
        if await self._loop.run_in_executor(self._thread, self._read):
            self._moved.set()
            self._moved.clear()
        return self._names

    async def changes(self, encoder: str, since: int) -> Changes:
        """If any features are lacking, as after a change of model, they are made meanwhile: ask again."""
        changes = await self._loop.run_in_executor(self._thread, self._gallery.changes, encoder, since)
        if changes.lacking and not (self._encoding and self._encoding.is_alive()):
            self._encoding = threading.Thread(target=self._encode, args=(encoder, changes.lacking), daemon=True)
            self._encoding.start()
        return changes

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        self._connection.close()

    def _read(self) -> bool:
        if (revision := self._gallery.revision()) == self.revision:
            return False
        self._names = frozenset(name for (name,) in self._connection.execute("SELECT name FROM people"))
        self._metrics.people.set(len(self._names))
        self._metrics.revision.set(revision)
        self.revision = revision
        return True

    def _encode(self, name: str, photos: int) -> None:
        from faceocc_stream import models  # the supervisor otherwise has no need of a network

        log.info("encoding %d enrolled photos for the model in use", photos)
        try:
            if (encoder := models.load_encoder(self._config.recognition)).name != name:
                raise FaceoccError("a recogniser has loaded another model file than the supervisor's")
            with database.opened(self._config.data) as connection:
                Gallery(connection).cache_features(encoder)
        except FaceoccError as error:
            self.fault = f"cannot encode the gallery: {error}"
            log.error("%s", self.fault)
            threading.Event().wait(30)  # before the next try
        else:
            self.fault = None
