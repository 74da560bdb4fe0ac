"""Sends the files that `evaluate` and `check` kept while the server could not take them."""

import sys
from argparse import ArgumentParser
from pathlib import Path

from evalplatform_sdk.client.api import Client
from evalplatform_sdk.lib.errors import DomainError


def main() -> int:
    parser = ArgumentParser(prog="python -m evalplatform_sdk.client", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    unsent = 0
    for path in parser.parse_args().files:
        try:
            uploaded = Client().upload(path)
        except DomainError as error:
            unsent += 1
            print(f"{path} was not sent. {error}", file=sys.stderr)
        else:
            sys.stderr.writelines(f"Warning: {warning}\n" for warning in uploaded.warnings)
            print(uploaded.url)
    return 2 if unsent else 0


if __name__ == "__main__":
    sys.exit(main())
