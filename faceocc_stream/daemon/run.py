"""The daemon from start to stop: take the folder and the ports, run the parts, and end them in order."""

import asyncio
import logging
import signal
import sqlite3
from contextlib import ExitStack, closing, suppress

from faceocc_stream import models
from faceocc_stream.console.app import create_console
from faceocc_stream.daemon.web import Server, application
from faceocc_stream.errors import FaceoccError
from faceocc_stream.net import tokens
from faceocc_stream.service import logs, systemd
from faceocc_stream.service.metrics import Metrics
from faceocc_stream.service.placement.places import Placement
from faceocc_stream.service.publish.database_watch import DatabaseWatch
from faceocc_stream.service.publish.publisher import Publisher
from faceocc_stream.service.publish.sockets import EventSockets, listen_on
from faceocc_stream.service.supervise.gallery_feed import GalleryFeed
from faceocc_stream.service.supervise.reloading import SettingsSource
from faceocc_stream.service.supervise.settings import Settings
from faceocc_stream.service.supervise.supervisor import Supervisor
from faceocc_stream.settings.config import Config
from faceocc_stream.store import database
from faceocc_stream.store.folder.claim import Claim

log = logging.getLogger(__name__)


def run(config: Config, source: SettingsSource, placement: Placement) -> None:
    """Serve until SIGTERM or SIGINT."""
    logs.set_up(config.log_format)
    settings = Settings.of(config)
    with systemd.taking_time():
        models.require(config.recognition)
    try:
        asyncio.run(_serve(settings, source, placement))
    except* FaceoccError as errors:
        raise errors.exceptions[0] from None
    except* sqlite3.DatabaseError as errors:
        raise FaceoccError(database.explained(config.data, errors.exceptions[0])) from None


async def _serve(settings: Settings, source: SettingsSource, placement: Placement) -> None:
    config, metrics, loop = settings.config, Metrics(), asyncio.get_running_loop()
    stop, reload = asyncio.Event(), asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop.set)
    with ExitStack() as stack:
        console_socket = stack.enter_context(listen_on(config.http))
        metrics_socket = config.metrics and stack.enter_context(listen_on(config.metrics))
        sockets = stack.enter_context(closing(EventSockets(config)))
        claim = stack.enter_context(closing(_claim(config)))
        watch = stack.enter_context(closing(DatabaseWatch(config.data, claim)))
        for role in tokens.ROLES:
            tokens.read_token(config.data, role)
        publisher = stack.enter_context(closing(Publisher(config, sockets, metrics, claim, watch)))
        feed = stack.enter_context(closing(GalleryFeed(config, metrics)))
        async with asyncio.TaskGroup() as tasks:
            supervisor = Supervisor(settings, placement, publisher, feed, metrics, tasks)
            servers = [Server(application(supervisor, metrics, create_console(supervisor)), console_socket, config.tls)]
            if metrics_socket:
                servers.append(Server(application(supervisor, metrics, None), metrics_socket))
            loop.add_signal_handler(signal.SIGHUP, _hang_up, reload, servers[0])
            for server in servers:
                tasks.create_task(server.listen())
            road = publisher.publish(), publisher.tidy(), publisher.replay(), sockets.admit()
            events = [tasks.create_task(work) for work in road]
            chores = supervisor.staff(), supervisor.follow(source, reload), supervisor.meter(), feed.follow()
            others = [tasks.create_task(work) for work in (*chores, _announce(supervisor), _halt(publisher, stop))]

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
    if watch.lost:
        raise FaceoccError(f"stopped, because {config.data / database.FILE_NAME} was moved or replaced: start again")
    log.info("stopped")


def _claim(config: Config) -> Claim:
    database.make_folder(config.data)
    claim, path = Claim(config.data), config.data / database.FILE_NAME
    if claim.notes.vanished and not path.exists():  # a service manager would start again at once, with nobody enrolled
        claim.close()
        raise FaceoccError(f"{path} was taken from under the daemon: put it back, or run `faceocc restore` or `enroll`")
    claim.notes.console = config.console_origin
    return claim


async def _halt(publisher: Publisher, stop: asyncio.Event) -> None:
    await publisher.lost.wait()
    stop.set()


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
