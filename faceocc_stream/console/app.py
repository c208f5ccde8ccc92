"""The console as an ASGI application."""

from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI, Request
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from faceocc_stream.console import history, live, people
from faceocc_stream.console.context import Context
from faceocc_stream.console.guard import DESCRIPTION_PATH, Guard
from faceocc_stream.errors import FaceoccError
from faceocc_stream.service.protocol.status import DaemonStatus
from faceocc_stream.store.gallery import NotFound


def create_console(daemon: DaemonStatus) -> FastAPI:
    app = FastAPI(
        title="faceocc",
        version=version("faceocc-stream"),
        description="Every route needs a token. Any but GET needs the one that can change things. "
        'An error is `{"detail": ...}`, with its cause.',
        openapi_url=DESCRIPTION_PATH,
        docs_url=None,  # those pages load scripts from elsewhere
        redoc_url=None,
        # Queries hold people's names, so no variable in the environment may send requests to a collector.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={FaceoccError: _explain, ClientDisconnect: _explain},
    )
    app.state.context = Context(daemon)
    described = Depends(HTTPBearer(description="From `faceocc token`.", auto_error=False))  # the guard checks it
    for router in (live.router, people.router, history.router):
        app.include_router(router, prefix="/api", dependencies=[described])
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    app.add_middleware(Guard, config=lambda: daemon.config)
    return app


async def _explain(request: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 404 if isinstance(error, NotFound) else 400)
