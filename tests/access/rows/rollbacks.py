from tests.access.table import WRITERS, A, Row


def build(world):
    world.release = world.agent.releases.latest("created_at")


ROWS = [
    # It is the agent's first, so even those who may are told that there is none before it.
    Row("POST", A + "/release/{release}/roll-back", WRITERS, status=409),
    Row("POST", "/releases/{release}/roll-back", WRITERS),
]
