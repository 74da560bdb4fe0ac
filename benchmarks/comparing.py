"""How long a comparison of two large executions takes, in a scratch embedded installation.

    python -m benchmarks.comparing [--cases N]

It exits with 1 if the median takes longer than the target.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import django

TARGET_SECONDS_A_CASE = 1 / 20_000
ROUNDS = 5


def run_suite(folder: Path, cases: int, seed: int) -> str:
    """A `recorded` agent that is right four times in five. It gives the execution's id."""
    chance = random.Random(seed)
    with (folder / "cases.jsonl").open("w") as file:
        for number in range(cases):
            answer = number if chance.random() < 0.8 else -1
            case = {"id": number, "input": f"What is {number} + 0? " * 10, "expected": number}
            said = {"tags": [f"topic-{number % 12}"], "output": "Let me see. " * 25 + str(answer)}
            file.write(json.dumps(case | said) + "\n")
    suite = {
        "name": "Sums",
        "agent": {"name": "solver", "kind": "recorded", "output": "output"},
        "cases": {"file": "cases.jsonl"},
        "functions": ["numeric_match", "contains"],
        "concurrency": 256,
    }
    (folder / "suite.yaml").write_text(json.dumps(suite))
    return str(json.loads(command("run", str(folder / "suite.yaml"), "--json"))["id"])


def command(*arguments: str) -> bytes:
    done = subprocess.run([sys.executable, "-m", "evalplatform", *arguments], capture_output=True)
    if done.returncode > 1:
        raise SystemExit(done.stderr.decode())
    return done.stdout


def timed(label: str, work: Callable[[], object]) -> float:
    walls, cpus = [], []
    for _ in range(ROUNDS):
        wall, cpu = time.perf_counter(), sum(os.times()[:4])
        work()
        walls.append(time.perf_counter() - wall)
        cpus.append(sum(os.times()[:4]) - cpu)
    print(f"{label:<28} {median(walls):.2f} s, {median(cpus):.2f} s of CPU")
    return median(walls)


def measure(ids: list[str], cases: int) -> float:
    from django.test import Client

    from evalplatform.accounts.services.projects import ensure_owner
    from evals.comparisons.services.comparisons import compare
    from evals.models import Execution

    owner, _ = ensure_owner()
    baseline, candidate = (Execution.objects.get(pk=pk) for pk in ids)
    browser = Client(SERVER_NAME="localhost")
    browser.force_login(owner)

    def service() -> None:
        if compare(actor=owner, baseline=baseline, candidate=candidate).paired != cases:
            raise SystemExit("Not every case was paired.")

    def page() -> None:
        if browser.get("/compare", {"baseline": ids[0], "candidate": ids[1]}).status_code != 200:
            raise SystemExit("The page did not load.")

    print(f"Two executions of {cases:,} cases; the median of {ROUNDS} rounds.")
    seconds = timed("The comparison", service)
    timed("Its page", page)
    timed("compare --json, with start-up", lambda: command("compare", *ids, "--json"))
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description="Time a comparison of two large executions.")
    parser.add_argument("--cases", type=int, default=20_000)
    cases = parser.parse_args().cases
    with tempfile.TemporaryDirectory() as folder:
        for name in ("DATABASE_URL", "REDIS_URL"):
            os.environ.pop(name, None)
        os.environ["EVALPLATFORM_DATA_DIR"] = folder
        os.environ["DJANGO_SETTINGS_MODULE"] = "evalplatform.settings"
        ids = [run_suite(Path(folder), cases, seed) for seed in (1, 2)]
        django.setup()
        seconds = measure(ids, cases)
    if seconds >= (target := max(1, cases * TARGET_SECONDS_A_CASE)):
        raise SystemExit(f"Slower than the target of {target:g} s.")


if __name__ == "__main__":
    main()
