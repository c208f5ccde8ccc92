"""Workers as Ray actors. Ray chooses their machines, notices failures and restarts them."""

import asyncio
import logging
import os
import socket
import threading
import time
from collections import Counter
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from faceocc_stream.errors import FaceoccError
from faceocc_stream.net.addresses import HostPort
from faceocc_stream.service.placement import actor
from faceocc_stream.service.placement.places import Machine, Needs, NoRoom, WorkerLost

# Ray reads these as it is imported.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"  # or a call made during the stop would start a cluster of its own
os.environ.setdefault("RAY_NUM_REDIS_GET_RETRIES", "2")
os.environ.setdefault("RAY_py_gcs_connect_timeout_s", "5")
try:
    import ray
except ImportError:
    raise FaceoccError("--ray needs Ray: install faceocc-stream with its `cluster` extra") from None

LABEL = "faceocc"
_NODE_ID = "ray.io/node-id"
_UNGUARDED = "faces and camera passwords would cross it in the clear: start Ray with token authentication and TLS"
_SLOW_S = 30.0


def connect(address: str) -> "RayPlacement":
    if address != "auto":
        try:
            socket.create_connection(HostPort.parse(address), timeout=5).close()  # Ray would try for many minutes
        except ValueError:
            raise FaceoccError("--ray takes the head's HOST:PORT, or auto") from None
        except OSError as error:
            raise FaceoccError(f"no Ray cluster at {address}: {str(error.strerror or error).lower()}") from None
    try:
        ray.init(address, log_to_driver=False, configure_logging=False, logging_level=logging.ERROR)
    except Exception as error:  # Ray raises ConnectionError, RuntimeError, ValueError and several of its own
        cause = str(error).strip().partition("\n")[0]
        raise FaceoccError(
            f"cannot join the Ray cluster at {address}; check its token and TLS files: {cause}"
        ) from None
    try:
        return RayPlacement()
    except BaseException:
        ray.shutdown()
        raise


class RayPlacement:
    def __init__(self) -> None:
        self.nodes = _live_nodes()
        self.reserved: Counter[str] = Counter()
        """Thousandths of a core that our workers hold on each node. It only explains a wait: Ray does the placing."""
        self.home: str = ray.get_runtime_context().get_node_id()
        # A cluster without authentication accepts a driver that has it, so ask one of the cluster's own processes.
        asked = ray.remote(actor.guarded).options(num_cpus=0, label_selector={_NODE_ID: self.home})
        self.guarded = actor.guarded() and bool(ray.get(asked.remote()))
        if len(self.nodes) > 1 and not self.guarded:
            raise FaceoccError(f"this Ray cluster spans {len(self.nodes)} machines, and {_UNGUARDED}")
        self._closed = threading.Event()
        threading.Thread(target=self._follow_nodes, daemon=True).start()

    def place(self, title: str, needs: Needs) -> "RayPlace":
        return RayPlace(self, needs)

    def close(self) -> None:
        """Ray ends a driver's actors with it, however it ends."""
        self._closed.set()
        ray.shutdown()

    def why_waiting(self, needs: Needs) -> str | None:
        nodes = [node for node in self.nodes if not needs.labels or node["Labels"].get(LABEL) in needs.labels]
        if not nodes:
            return f"no machine in the cluster has the label {LABEL}={' or '.join(needs.labels)}"
        free = {
            node["NodeID"]: 1000 * node["Resources"].get("CPU", 0) - self.reserved[node["NodeID"]] for node in nodes
        }
        roomy = [node_id for node_id, thousandths in free.items() if thousandths >= round(1000 * needs.cpus)]
        if not roomy:
            return f"no machine that may watch it has {needs.cpus:g} of a core free"
        return None if self.guarded or self.home in roomy else f"only other machines have room, and {_UNGUARDED}"

    def _follow_nodes(self) -> None:
        while not self._closed.wait(3):
            with suppress(ray.exceptions.RayError):
                self.nodes = _live_nodes()


class RayPlace:
    def __init__(self, placement: RayPlacement, needs: Needs) -> None:
        self._placement = placement
        self._needs = needs
        self._actor: Any = None
        self._node_id: str | None = None
        self._maybe_alive = False

    async def start(self, no_room: NoRoom) -> Machine:
        began_s = time.monotonic()
        while True:
            self._actor = self._actor or self._create()
            opening = asyncio.wrap_future(self._actor.open.remote().future())
            while not (await asyncio.wait([opening], timeout=1))[0]:
                if reason := self._placement.why_waiting(self._needs):
                    await no_room(reason)
                elif time.monotonic() - began_s > _SLOW_S:
                    await no_room("Ray has not placed it: other jobs may hold the cluster")
            try:
                greeting: actor.Greeting = opening.result()
                break
            except ray.exceptions.RayError as error:
                if isinstance(error, ray.exceptions.ActorDiedError) and error.actor_init_failed:
                    self._actor = None
                    raise WorkerLost(f"its machine cannot run it: {str(error).strip().splitlines()[-1]}") from None
                if reason := self._placement.why_waiting(self._needs):
                    await no_room(reason)
                await asyncio.sleep(0.5)  # Ray is restarting it
        self._maybe_alive, self._node_id = True, greeting.node_id
        self._placement.reserved[greeting.node_id] += round(1000 * self._needs.cpus)
        if greeting.node_id != self._placement.home and not greeting.guarded:
            raise WorkerLost(f"{greeting.host_name} is in the cluster, but {_UNGUARDED}")
        if greeting.release != version("faceocc-stream"):
            raise WorkerLost(f"{greeting.host_name} has another release of faceocc-stream, {greeting.release}")
        return Machine(greeting.node_id, greeting.host_name, greeting.cores)

    async def read(self) -> bytes:
        return bytes(await self._result(self._actor.read.remote()))

    async def write(self, data: bytes) -> None:
        for start in range(0, len(data), actor.CHUNK_BYTES):
            await self._result(self._actor.write.remote(data[start : start + actor.CHUNK_BYTES]))

    def kill(self) -> None:
        self._end(for_good=False)

    def release(self) -> None:
        self._end(for_good=True)
        self._actor = None

    def _create(self) -> Any:
        selector = {LABEL: f"in({','.join(self._needs.labels)})"} if self._needs.labels else {}
        if self._needs.machine or not self._placement.guarded:
            selector[_NODE_ID] = self._needs.machine.id if self._needs.machine else self._placement.home
        return _WORKER.options(num_cpus=self._needs.cpus, label_selector=selector).remote()

    async def _result(self, reference: Any) -> Any:
        try:
            if result := await reference:
                return result
        except ray.exceptions.RayActorError:
            self._maybe_alive = False
            raise WorkerLost("its process or its machine was lost") from None
        except ray.exceptions.RayError:
            pass
        raise WorkerLost("its process ended")

    def _end(self, *, for_good: bool) -> None:
        if self._node_id:
            self._placement.reserved[self._node_id] -= round(1000 * self._needs.cpus)
        if self._actor and (for_good or self._maybe_alive):
            threading.Thread(target=_kill, args=(self._actor, for_good), daemon=True).start()
        self._node_id, self._maybe_alive = None, False


_WORKER: Any = ray.remote(max_restarts=-1, max_concurrency=3, scheduling_strategy="SPREAD", enable_task_events=False)(
    actor.Worker
)


def _kill(handle: Any, for_good: bool) -> None:
    """In a thread, because it waits for Ray's head."""
    with suppress(ray.exceptions.RayError, ValueError):
        ray.kill(handle, no_restart=for_good)


def _live_nodes() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"]]
