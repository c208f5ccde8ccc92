"""Print every event in the journal and then each new one, with none missed or repeated. Needs only pyzmq.

python subscribe.py 127.0.0.1 5556 ~/.local/share/faceocc/read.token
"""

import json
import sys
from pathlib import Path

import zmq

host, port, token_file = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])
context = zmq.Context()
live = context.socket(zmq.SUB)
live.connect(f"tcp://{host}:{port}")
live.subscribe(b"")


def catch_up(epoch: str, seq: int) -> tuple[str, int]:
    """Print the journal's events after this one, and return the last."""
    while True:
        with context.socket(zmq.REQ) as replay:
            replay.linger = 0
            replay.connect(f"tcp://{host}:{port + 1}")
            replay.send_json({"token": token_file.read_text().strip(), "epoch": epoch, "seq": seq})
            if not replay.poll(3000):
                continue
            page = json.loads(replay.recv())
        if "error" in page:
            sys.exit(page["message"])
        if page["missed"] != 0:
            print("missed:", page["missed"] or "unknown", file=sys.stderr)
        for event in page["events"]:
            print(json.dumps(event), flush=True)
        epoch, seq = page["epoch"], page["seq"]
        if not page["events"]:
            return epoch, seq


epoch, seq = catch_up("", 0)
while True:
    event = json.loads(live.recv_multipart()[1])
    if event["type"] != "heartbeat" and (event["epoch"], event["seq"]) == (epoch, seq + 1):
        print(json.dumps(event), flush=True)
        seq += 1
    elif event["epoch"] != epoch or event["seq"] > seq:
        epoch, seq = catch_up(epoch, seq)
