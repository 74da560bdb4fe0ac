"""`evalplatform mcp`. The MCP SDK is slow to import, so it loads only once the command runs."""

import click

from evals.comparisons.cli.launched import server_option


@click.command()
@server_option
@click.option(
    "--allow-side-effects",
    is_flag=True,
    help="Let the assistant ask for checks that call tools which have them.",
)
def mcp(server: str | None, allow_side_effects: bool) -> None:
    """Serve tools to a coding assistant, over MCP on standard input and output."""
    from evals.overview.cli.mcp.server import serve

    serve(server, allow_side_effects=allow_side_effects)
