"""A real `ray up` over SSH. `make test-cluster` runs this inside namespaces of its own."""

import contextlib
import json
import os
import socket
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import psutil
import pytest
import yaml
from processes import wait_until

from analysis.store import load_studies

ROOT = Path(__file__).parents[2]
ADDRESSES = {"client": "10.9.0.1", "head": "10.9.0.2", "worker": "10.9.0.3"}
STUDY = "python -m trainables.study --dataset demo --out s --trials 4 --set seeds=1 --set repeats=1"
TRIALS = 2 * 6 * 4


def run(*command, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=600, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Host:
    def __init__(self, name, folder, cpus=0, gpus=0):
        spaces = [
            "--net",
            "--pid",
            "--fork",
            "--kill-child",
            "--mount",
            "--mount-proc",
            "--uts",
            "--ipc",
        ]
        script = Path(__file__).with_name("host.sh"), name, ADDRESSES[name], folder, sys.executable
        self.process = psutil.Popen(
            ["unshare", *spaces, "bash", *script],
            env=os.environ | {"CPUS": str(cpus), "GPUS": str(gpus)},
            stderr=(folder / f"{name}.log").open("a"),
        )
        self.init = wait_until(self.process.children)[0]
        self.home, link = folder / name, f"to{self.init.pid}"
        run("ip", "link", "add", link, "type", "veth", "peer", name, "netns", self.init.pid)
        run("ip", "link", "set", link, "master", "lab", "up")

        def answers():
            with contextlib.suppress(OSError), socket.create_connection((ADDRESSES[name], 22), 1):
                return True

        wait_until(answers, seconds=60)

    def listening(self):
        lines = run("nsenter", "--net", "--target", self.init.pid, "ss", "-Hltn").splitlines()
        return {line.split()[3] for line in lines}

    def kill(self):
        self.init.kill()
        self.process.wait()


@pytest.fixture
def lab(tmp_path):
    # `ray up` and `ray down` kill processes by name, and the addresses must be ours alone.
    if psutil.Process(1).pid != os.getpid() or list(psutil.net_if_stats()) != ["lo"]:
        pytest.fail("run this with `make test-cluster`")
    run("ip", "link", "set", "lo", "up")
    run("ip", "link", "add", "lab", "up", "type", "bridge")
    run("ip", "address", "add", f"{ADDRESSES['client']}/24", "dev", "lab")
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key")
    hosts = ADDRESSES | {"localhost": "127.0.0.1"}
    (tmp_path / "hosts").write_text(
        "".join(f"{address} {name}\n" for name, address in hosts.items())
    )
    config = yaml.safe_load((ROOT / "cluster-ssh.yaml").read_text())
    config["provider"] |= {"head_ip": ADDRESSES["head"], "worker_ips": [ADDRESSES["worker"]]}
    config["auth"] = {"ssh_user": "root", "ssh_private_key": str(tmp_path / "key")}
    (tmp_path / "lab.yaml").write_text(yaml.safe_dump(config))

    def ray(verb, *arguments):
        private = {"HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
        program = Path(sys.executable).with_name("ray")
        return run(
            program, verb, tmp_path / "lab.yaml", *arguments, cwd=ROOT, env=os.environ | private
        )

    return ray


def test_a_study_outlives_its_connection_and_its_worker(lab, tmp_path):
    head, worker = Host("head", tmp_path), Host("worker", tmp_path, cpus=2, gpus=1)
    lab("up", "--yes", "--no-config-cache")
    assert {"127.0.0.1:5000", "127.0.0.1:8265"} <= head.listening()
    assert not {"0.0.0.0:5000", "0.0.0.0:8265"} & head.listening()
    ask = "curl -s -o /dev/null -w 'status %{http_code}' 127.0.0.1:8265/api/jobs/"
    assert "status 401" in lab("exec", ask)  # no token

    lab("exec", "--tmux", f"{STUDY} > study.log 2>&1; echo $? > status")
    journal, status = head.home / "s" / "optuna.journal", head.home / "status"

    def recorded():
        lines = journal.read_text().split("\n")[:-1] if journal.exists() else []
        return [entry["user_attrs"] for entry in map(json.loads, lines) if "user_attrs" in entry]

    wait_until(lambda: len(recorded()) >= 12 or status.exists(), seconds=400)
    assert not status.exists(), (head.home / "study.log").read_text()
    worker.kill()
    worker = Host("worker", tmp_path, cpus=2, gpus=1)  # it boots again, with no Ray running
    wait_until(lambda: status.exists() and status.read_text(), seconds=400)
    log = (head.home / "study.log").read_text()
    assert status.read_text() == "0\n", log

    # The head has no GPU. Two packs at a time shared the worker's one, half each.
    trials = recorded()
    assert "on 0.5 GPU and 1 CPU core each" in log
    assert (len(trials), {trial["host"] for trial in trials}) == (TRIALS, {"worker"})
    packs = sorted({(t["started"], t["started"] + 4 * t["seconds"]) for t in trials})
    assert any(later[0] < earlier[1] for earlier, later in combinations(packs, 2))

    lab("rsync-down", "~/s/", f"{tmp_path}/s/")
    assert (tmp_path / "s" / "report.html").stat().st_size
    assert (tmp_path / "s" / "model" / "weights.safetensors").stat().st_size
    forward = (
        f"ssh -i {tmp_path}/key -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -f"
    )
    subprocess.run(
        [*forward.split(), "-L5000:127.0.0.1:5000", ADDRESSES["head"], "sleep 120"], check=True
    )
    (study,) = load_studies("http://127.0.0.1:5000")
    assert (len(study.trials), study.summary.rows) == (TRIALS, 960)
    runs = study.client.search_runs([study.run.info.experiment_id])
    assert {run.info.status for run in runs} == {"FINISHED"}

    lab("down", "--yes")
    wait_until(
        lambda: all(a.endswith(":22") for a in head.listening() | worker.listening()), seconds=180
    )
