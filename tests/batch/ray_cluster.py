"""Runs `predict` on Ray: on an instance of its own, then on two nodes with a worker killed.

test_jobs.py starts this inside a network namespace that has only loopback.
"""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

detector, inputs, folder = sys.argv[1:]
assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_DISABLE_IMPORT_WARNING": "1"}
predict = [sys.executable, "-m", "noneof", "predict", detector, inputs, "--engine", "ray", "--out"]


def output(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.splitlines()


listening = set()
with subprocess.Popen([*predict, f"{folder}/local.parquet"]) as job:
    while job.poll() is None:
        addresses = (line.split()[3].rpartition(":")[0] for line in output("ss", "-ltnH"))
        listening |= {address.removeprefix("[::ffff:").removesuffix("]") for address in addresses}
        time.sleep(0.5)
assert job.returncode == 0

ray = Path(sys.executable).with_name("ray")
node = [
    "--num-cpus=1",
    "--node-ip-address=127.0.0.1",
    "--object-store-memory=100000000",
    "--disable-usage-stats",
]
subprocess.run(
    [ray, "start", "--head", "--port=6399", "--include-dashboard=false", *node], check=True
)
subprocess.run([ray, "start", "--address=127.0.0.1:6399", *node], check=True)
killed = False
with subprocess.Popen(
    [*predict, f"{folder}/cluster.jsonl", "--ray-address", "127.0.0.1:6399"]
) as job:
    while job.poll() is None and not killed:
        killed = subprocess.run(["pkill", "-9", "-n", "-f", r"^ray::Map"]).returncode == 0
        time.sleep(0.05)
assert job.returncode == 0
nodes = len(output("pgrep", "-x", "raylet"))
print(json.dumps({"nodes": nodes, "killed": killed, "listening": sorted(listening)}))
