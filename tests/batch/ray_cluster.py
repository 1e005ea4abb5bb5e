"""Runs `predict` on Ray: on an instance of its own, or on two nodes with a worker killed.

test_jobs.py starts this inside a network namespace that has only loopback.
"""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

where, detector, inputs, out = sys.argv[1:]
assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_DISABLE_IMPORT_WARNING": "1"}
predict = [
    sys.executable,
    "-m",
    "noneof",
    "predict",
    detector,
    inputs,
    "--engine",
    "ray",
    "--out",
    out,
]


def output(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.splitlines()


def local():
    listening = set()
    with subprocess.Popen(predict) as job:
        while job.poll() is None:
            addresses = (line.split()[3].rpartition(":")[0] for line in output("ss", "-ltnH"))
            listening |= {each.removeprefix("[::ffff:").removesuffix("]") for each in addresses}
            time.sleep(0.5)
    assert job.returncode == 0
    return {"listening": sorted(listening)}


def cluster():
    start = [
        Path(sys.executable).with_name("ray"),
        "start",
        "--num-cpus=1",
        "--disable-usage-stats",
    ]
    start += ["--node-ip-address=127.0.0.1", "--object-store-memory=100000000"]
    subprocess.run([*start, "--head", "--port=6399", "--include-dashboard=false"], check=True)
    subprocess.run([*start, "--address=127.0.0.1:6399"], check=True)
    killed = False
    with subprocess.Popen([*predict, "--ray-address", "127.0.0.1:6399"]) as job:
        while job.poll() is None and not killed:
            killed = subprocess.run(["pkill", "-9", "-n", "-f", r"^ray::Map"]).returncode == 0
            time.sleep(0.05)
    assert job.returncode == 0
    return {"nodes": len(output("pgrep", "-x", "raylet")), "killed": killed}


print(json.dumps(local() if where == "local" else cluster()))
