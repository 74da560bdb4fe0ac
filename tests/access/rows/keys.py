from tests.access.table import WRITERS, A, Row

# The world's revision has no stored key, and only those who may replace one are told so.
ROWS = [
    Row("POST", A + "/revision/{revision}/replace-key", WRITERS, {"headers": {"X": "1"}}, 400),
    Row("GET", "/revisions/{revision}/replace-key", WRITERS, status=400),
    Row("POST", "/revisions/{revision}/replace-key", WRITERS, status=400),
]
