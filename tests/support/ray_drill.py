"""A run that passes from the local engine to Ray and back, and loses a worker. It needs a network of loopback alone.

python -m tests.support.ray_drill FOLDER
"""

import json
import socket
import sys
from pathlib import Path

import psutil

from imagine.cli.main import main
from tests.support.datasets import right_answer, small_benchmark
from tests.support.server import DROP, ScriptedServer


def attempts_to_leave():
    """The kernel counts every connection for which this namespace has no route."""
    names, values = (line.split() for line in Path("/proc/net/snmp").read_text().splitlines()[:2])
    return int(values[names.index("OutNoRoutes")])


def drill(folder):
    data, killed, askers = small_benchmark(folder / "data"), [], set()

    def script(asked):
        connected = (c for c in psutil.net_connections("tcp") if c.raddr and c.raddr.port == server.server_port)
        workers = {c.pid for c in connected} - {psutil.Process().pid, None}
        askers.update(workers)
        with server.lock:
            if len(workers) == 2 and asked.number > 24 and not killed:
                killed.append(min(workers))
                psutil.Process(killed[0]).kill()
                return DROP
        return right_answer(asked)

    with ScriptedServer(script) as server:
        usual = ["run", "--data", str(data), "--strategy", "duplicate", "--base-url", server.url, "--model", "m"]
        ray = ["--engine", "ray", "--set", "imagine_workers=2", "--set", "answer_workers=2", "--concurrency", "2"]
        steps = [("mixed", "--limit", "3"), ("mixed", "--limit", "33", *ray), ("mixed",), ("local",)]
        statuses = [main([*usual, "--out", str(folder / out), *flags]) for out, *flags in steps]
    return {"statuses": statuses, "killed": killed, "workers": len(askers), "attempts to leave": attempts_to_leave()}


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Ray must not be started with a way out"
    Path(sys.argv[1], "drill.json").write_text(json.dumps(drill(Path(sys.argv[1]))))
