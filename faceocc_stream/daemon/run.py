"""The daemon from start to stop: take the folder and the ports, run the parts, and end them in order."""

import asyncio
import fcntl
import logging
import os
import signal
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from faceocc_stream import models
from faceocc_stream.console.app import create_console
from faceocc_stream.daemon.web import Server, application
from faceocc_stream.errors import FaceoccError
from faceocc_stream.net import tokens
from faceocc_stream.service import logs, systemd
from faceocc_stream.service.metrics import Metrics
from faceocc_stream.service.placement.places import Placement
from faceocc_stream.service.publish.publisher import Publisher
from faceocc_stream.service.publish.sockets import EventSockets, listen_on
from faceocc_stream.service.supervise.gallery_feed import GalleryFeed
from faceocc_stream.service.supervise.reloading import SettingsSource
from faceocc_stream.service.supervise.settings import Settings
from faceocc_stream.service.supervise.supervisor import Supervisor
from faceocc_stream.settings.config import Config
from faceocc_stream.store import database

log = logging.getLogger(__name__)


def run(config: Config, source: SettingsSource, placement: Placement) -> None:
    """Serve until SIGTERM or SIGINT."""
    logs.set_up(config.log_format)
    settings = Settings.of(config)
    models.require(config.recognition)
    try:
        asyncio.run(_serve(settings, source, placement))
    except* FaceoccError as errors:
        raise errors.exceptions[0] from None
    except* sqlite3.DatabaseError as errors:
        raise FaceoccError(f"{config.data / database.FILE_NAME}: {errors.exceptions[0]}") from None


async def _serve(settings: Settings, source: SettingsSource, placement: Placement) -> None:
    config, metrics, loop = settings.config, Metrics(), asyncio.get_running_loop()
    stop, reload = asyncio.Event(), asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop.set)
    with ExitStack() as stack:
        console_socket = stack.enter_context(listen_on(config.http))
        metrics_socket = config.metrics and stack.enter_context(listen_on(config.metrics))
        sockets = stack.enter_context(closing(EventSockets(config.events, config.curve)))
        feed = stack.enter_context(closing(GalleryFeed(config, metrics)))
        stack.enter_context(_sole_daemon(config.data))
        for role in tokens.ROLES:
            tokens.read_token(config.data, role)
        publisher = stack.enter_context(closing(Publisher(config, sockets, metrics)))
        async with asyncio.TaskGroup() as tasks:
            supervisor = Supervisor(settings, placement, publisher, feed, metrics, tasks)
            servers = [Server(application(supervisor, metrics, create_console(supervisor)), console_socket, config.tls)]
            if metrics_socket:
                servers.append(Server(application(supervisor, metrics, None), metrics_socket))
            loop.add_signal_handler(signal.SIGHUP, _hang_up, reload, servers[0])
            for server in servers:
                tasks.create_task(server.listen())
            events = [tasks.create_task(work) for work in (publisher.publish(), publisher.tidy(), publisher.replay())]
            chores = supervisor.staff(), supervisor.follow(source, reload), supervisor.meter(), feed.follow()
            others = [tasks.create_task(work) for work in (*chores, _announce(supervisor))]

            await stop.wait()
            systemd.notify("STOPPING=1")
            for task in others:
                task.cancel()
            for server in servers:
                server.should_exit = True
            with suppress(TimeoutError):  # with the database locked, the next start ends the open tracks
                async with asyncio.timeout(3):
                    await supervisor.stop()
                    await publisher.drain()
            await supervisor.abandon()
            for task in events:
                task.cancel()
    log.info("stopped")


async def _announce(supervisor: Supervisor) -> None:
    await supervisor.started()
    config = supervisor.config
    console = f"{'https' if config.tls.certificate else 'http'}://{config.http}"
    log.info("ready: events on %s, console on %s (`faceocc token` prints its token)", config.events, console)
    if not config.cameras:
        log.warning("there are no cameras: add --camera NAME=URL, or [cameras.NAME] to the configuration")
    systemd.notify("READY=1")


def _hang_up(reload: asyncio.Event, server: Server) -> None:
    reload.set()
    try:
        server.load_certificate()
    except FaceoccError as error:
        log.error("the old certificate stays: %s", error)


@contextmanager
def _sole_daemon(data: Path) -> Iterator[None]:
    """Two daemons on one journal would each publish only a part of it."""
    descriptor = os.open(data / "daemon.lock", os.O_CREAT | os.O_RDWR, 0o600)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FaceoccError(f"another `faceocc run` is using {data}") from None
        yield
    finally:
        os.close(descriptor)
