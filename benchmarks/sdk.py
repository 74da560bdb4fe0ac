"""Times `evaluate` beside pydantic-evals on 2,000 instant cases, and the SDK's import.

    python -m benchmarks.sdk --peers DIR

DIR is where `python -m benchmarks.peers setup DIR --peer pydantic-evals` installed it.
"""

import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from benchmarks.peers import measure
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
    """The whole process, measured as the peers are."""
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [ROOT, ROOT / "sdk"]))}
    with tempfile.TemporaryDirectory() as folder:
        cost = measure([sys.executable, *map(str, arguments)], env, Path(folder), 600)
        output = (Path(folder) / "output.log").read_text()
    if output.partition("\n")[0] != prints:
        raise click.ClickException(f"Expected {prints!r}, but it printed:\n{output}")
    return Timing(cost["wall_s"], cost["peak_mb"])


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
    for name in (CHAT, FUNCTION):
        judge(f"{name}, over {PEER}:", medians[name].seconds / medians[PEER].seconds, 0.3)
    imports = {name: partial(time_python, "-c", code) for name, code in IMPORTS.items()}
    medians = interleave("Starting Python and importing", dict(imports), rounds)
    judge("the package, in seconds:", medians["the package"].seconds, 0.3)


if __name__ == "__main__":
    main()
