"""Hosts in network namespaces, joined by a bridge in another. Nothing leads out of them."""

import os
import shutil
import subprocess
import time
from contextlib import ExitStack, suppress
from uuid import uuid4

import psutil


def lacking(*programs):
    """Why this machine cannot make hosts, or "" if it can."""
    if not hasattr(os, "geteuid") or os.geteuid():
        return "network namespaces need root"
    if missing := [name for name in ("ip", *programs) if not shutil.which(name)]:
        return f"needs {', '.join(missing)} on PATH"
    name = f"dfuzzy-{uuid4().hex[:8]}"
    if subprocess.run(["ip", "netns", "add", name], capture_output=True).returncode:
        return "this machine allows no network namespaces"
    _ip(f"netns delete {name}")
    return ""


def _ip(line):
    subprocess.run(["ip", *line.split()], check=True)


def until(condition, what, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} s for {what}.")
        time.sleep(0.05)
    return found


def end(process):
    """Kill a process that was started here, and those that it started, each by its id."""
    if process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            for member in [process, *process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()


class Loopback:
    """Stands in for a network where all hosts are this one."""

    def address(self, host):
        return "127.0.0.1"

    def on(self, host, line, hiding=None):
        return list(map(str, line))


class Network(ExitStack):
    """`delay` is in milliseconds, each way, on every host's link to the bridge."""

    def __init__(self, hosts, folder, delay=None):
        super().__init__()
        self._hosts, self._folder, self._delay = list(hosts), folder, delay
        self._prefix = f"dfuzzy-{uuid4().hex[:8]}"

    def __enter__(self):
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            switch = self._add("switch")
            _ip(f"{switch} link add hub up type bridge")
            for number, host in enumerate(self._hosts):
                inside = self._add(host)
                peer = f"peer name eth0 netns {self._prefix}-{host}"
                _ip(f"{switch} link add link{number} up type veth {peer}")
                _ip(f"{inside} address add {self.address(host)}/24 dev eth0")
                _ip(f"{inside} link set eth0 up")
                bridge = "hub" if self._delay is None else self._delayed(switch, number)
                _ip(f"{switch} link set link{number} master {bridge}")
            on_failure.pop_all()
        return self

    def address(self, host):
        return f"10.77.0.{self._hosts.index(host) + 1}"

    def on(self, host, line, hiding=None):
        """The command line that runs `line` on a host, where the folder `hiding` is empty."""
        hide = ["sh", "-c", 'mount -t tmpfs -o size=64k none "$0" && exec "$@"', hiding]
        inside = ["ip", "netns", "exec", f"{self._prefix}-{host}", *(hide if hiding else ())]
        return list(map(str, [*inside, *line]))

    def _add(self, host):
        _ip(f"netns add {self._prefix}-{host}")
        self.callback(_ip, f"netns delete {self._prefix}-{host}")
        _ip(f"-n {self._prefix}-{host} link set lo up")
        return f"-n {self._prefix}-{host}"

    def _delayed(self, switch, number):
        """A bridge that reaches the hub through VDE's wirefilter, which needs no kernel module."""
        _ip(f"{switch} link add spur{number} up type bridge")
        for tap, bridge in ((f"near{number}", f"spur{number}"), (f"far{number}", "hub")):
            _ip(f"{switch} tuntap add {tap} mode tap")
            _ip(f"{switch} link set {tap} master {bridge} up")
        socket = self._folder / f"{self._prefix}-{number}"
        self._start(["vde_switch", "--hub", "--tap", f"near{number}", "--sock", socket])
        until((socket / "ctl").exists, "vde_switch")
        self._start(["wirefilter", "-v", f"{socket}:tap://far{number}", "-d", self._delay])
        return f"spur{number}"

    def _start(self, line):
        # Both programs end when their standard input does.
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = psutil.Popen(self.on("switch", line), stdin=subprocess.PIPE, **quiet)
        self.callback(end, process)
