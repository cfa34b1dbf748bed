"""`retrim serve --network` between two network namespaces, which reach no other host."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

SERVER_ADDRESS = "192.0.2.1"
# Prints the status of each URL in its arguments, or null if the connection is refused.
CLIENT = """
import http.client, json, sys, urllib.parse

def get_status(url):
    parts = urllib.parse.urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=60)
    try:
        connection.request("GET", f"{parts.path}?{parts.query}")
    except ConnectionRefusedError:
        return None
    return connection.getresponse().status

print(json.dumps([get_status(url) for url in sys.argv[1:]]))
"""


def start_process(stack: ExitStack, *command: str) -> tuple[int, str]:
    """Returns the process id and the first line of output. The process ends with `stack`."""
    process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    stack.callback(process.kill)
    assert process.stdout
    return process.pid, process.stdout.readline().strip()


def build_prefix(process_id: int) -> list[str]:
    """The start of a command that runs in the namespaces of this process."""
    return ["nsenter", f"--target={process_id}", "--user", "--net", "--preserve-credentials"]


def create_namespaces(stack: ExitStack) -> tuple[list[str], list[str]]:
    """The command prefixes of a server's and a client's namespace, which a virtual cable joins."""
    search_path = f"{os.environ['PATH']}:/usr/sbin:/sbin"
    ip = shutil.which("ip", path=search_path)
    if ip is None or not all(map(shutil.which, ["unshare", "nsenter"])):
        pytest.skip("no network namespace can be created without unshare, nsenter and ip")
    holder = ["sh", "-c", "echo ready; exec sleep 600"]
    server_id, line = start_process(stack, "unshare", "--map-root-user", "--net", *holder)
    if line != "ready":
        pytest.skip("this system does not allow creating a network namespace")
    server = build_prefix(server_id)
    client_id, _ = start_process(stack, *server, "unshare", "--net", *holder)
    client = build_prefix(client_id)
    cable = f"link add wire0 type veth peer name wire1 netns {client_id}"
    if subprocess.run([*server, ip, *cable.split()]).returncode:
        pytest.skip("this system cannot join two network namespaces with a veth pair")
    for prefix, device, address in [(server, "wire0", SERVER_ADDRESS), (client, "wire1", "192.0.2.2")]:
        commands = f"link set lo up\naddress add {address}/24 dev {device}\nlink set {device} up\n"
        subprocess.run([*prefix, ip, "-batch", "-"], input=commands, text=True, check=True)
    return server, client


def test_network_option_admits_another_host_only_with_the_token(tmp_path: Path) -> None:
    (tmp_path / "retrim.toml").write_text("[parameters.gain]\nstart = 0.5\nrange = [0.0, 1.0]\n")
    with ExitStack() as stack:
        server, client = create_namespaces(stack)

        def get_statuses(*urls: str) -> Any:
            return json.loads(subprocess.check_output([*client, sys.executable, "-c", CLIENT, *urls]))

        def start_server(port: int, *options: str) -> str:
            arguments = [f"--study={tmp_path}", f"--port={port}", *options]
            return start_process(stack, *server, "retrim", "serve", *arguments)[1]

        start_server(8750)
        assert get_statuses(f"http://{SERVER_ADDRESS}:8750/") == [None]

        site, token = start_server(8751, "--network").split("/?token=")
        assert site == f"http://{SERVER_ADDRESS}:8751"
        _, other_token = start_server(8752, "--network", SERVER_ADDRESS).split("/?token=")
        for query, status in [(f"token={token}", 200), (f"token={other_token}", 403), ("", 403)]:
            urls = [f"{site}/{path}?{query}" for path in ["", "page.js", "view", "report"]]
            assert get_statuses(*urls) == [status] * len(urls)
