"""What the fork server imports, once, for all workers to share."""

import gc
import signal

import faceocc_stream.service.worker.main  # noqa: F401
from faceocc_stream.occlusion.prior import load_prior

load_prior()
gc.freeze()  # the collector would otherwise write to, and so copy, every page of these modules in every worker
signal.signal(signal.SIGHUP, signal.SIG_IGN)  # it asks the supervisor to reload, and may be sent to the whole group
