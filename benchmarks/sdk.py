"""Times `evaluate` beside pydantic-evals on 2,000 instant cases, and the SDK's import.

    python -m benchmarks.sdk --peers DIR

DIR is where `python -m benchmarks.peers setup DIR --peer pydantic-evals` installed it.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from subprocess import PIPE, STDOUT

import click

from benchmarks.running import Timing, interleave, judge, time_peer
from tests.support.installation import ROOT
from tests.support.stand_in import StandIn

CASES = 2000
PEER = "pydantic-evals"
CHAT, FUNCTION = "evaluate, a chat agent", "evaluate, their function"
IMPORTS = {
    "the package": "import evalplatform_sdk",
    "evaluate": "from evalplatform_sdk import evaluate",
}


def time_python(*arguments: object, prints: str = "") -> Timing:
    """The whole process, as for the peer."""
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [ROOT, ROOT / "sdk"]))}
    command, began = [sys.executable, *map(str, arguments)], time.perf_counter()
    process = subprocess.Popen(command, env=env, stdout=PIPE, stderr=STDOUT, text=True)
    assert process.stdout
    output = process.stdout.read()
    *_, usage = os.wait4(process.pid, 0)
    if output.partition("\n")[0] != prints:
        raise click.ClickException(f"Expected {prints!r}, but it printed:\n{output}")
    return Timing(time.perf_counter() - began, usage.ru_maxrss / 1024)


@click.command(help=__doc__)
@click.option("--peers", "folder", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--rounds", default=5, show_default=True)
def main(folder: Path, rounds: int) -> None:
    with StandIn() as model:
        ours = partial(time_python, "-m", "benchmarks.sdk_worker", prints=str(CASES))
        contenders: dict[str, Callable[[], Timing]] = {
            CHAT: partial(ours, "chat", model.url, CASES),
            FUNCTION: partial(ours, "function", model.url, CASES),
            PEER: partial(time_peer, folder, PEER, model.url, CASES),
        }
        medians = interleave(f"{CASES:,} instant cases", contenders, rounds)
    over = {name: timing.seconds / medians[PEER].seconds for name, timing in medians.items()}
    judge(f"{CHAT}, over {PEER}:", over[CHAT], 0.3)
    click.echo(f"  {FUNCTION}, over {PEER}: {over[FUNCTION]:.2f}")
    imports = {name: partial(time_python, "-c", code) for name, code in IMPORTS.items()}
    medians = interleave("Starting Python and importing", dict(imports), rounds)
    judge("the package, in seconds:", medians["the package"].seconds, 0.3)


if __name__ == "__main__":
    main()
