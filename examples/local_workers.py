"""Runs a program as a MultiWorkerMirroredStrategy cluster on this machine's CPU."""

import json
import os
import runpy
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack


def launch(count):
    """Starts this process's command `count` times, each with its TF_CONFIG; returns a status."""
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in servers]}
    with ExitStack() as stack:
        workers = []
        for index in range(count):
            config = {"cluster": cluster, "task": {"type": "worker", "index": index}}
            environment = os.environ | {
                "TF_CONFIG": json.dumps(config),
                "CUDA_VISIBLE_DEVICES": "-1",  # Workers cannot share a GPU.
                "NO_GCE_CHECK": "true",
                "no_grpc_proxy": "127.0.0.1",
            }
            command = [sys.executable, __file__, *sys.argv]
            worker = subprocess.Popen(command, env=environment, stdin=subprocess.PIPE)
            workers.append(stack.enter_context(worker))
            stack.callback(worker.kill)
            print(f"worker {index} is process {worker.pid}", flush=True)
        # The others would wait for a dead worker for ever, so one failure ends them all.
        while True:
            statuses = [worker.poll() for worker in workers]
            if any(statuses):
                return f"a worker failed (statuses {statuses}); run the command again to resume"
            if None not in statuses:
                return 0
            time.sleep(0.1)


def exit_with_launcher():
    """The launcher never writes to our input, and the system closes it even after a SIGKILL."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=exit_with_launcher, daemon=True).start()
    sys.argv.pop(0)
    runpy.run_path(sys.argv[0], run_name="__main__")
