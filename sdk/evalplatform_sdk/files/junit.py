"""JUnit XML, as CI systems read it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

from evalplatform_sdk.files.sheets import chunks_of, xml_text

Outcome = Literal["pass", "fail", "error", "skipped"]
TAGS = {"fail": "failure", "error": "error", "skipped": "skipped"}


class JUnitCase(NamedTuple):
    name: str
    classname: str = ""
    outcome: Outcome = "pass"
    message: str = ""
    details: str = ""
    seconds: float | None = None
    # Shown even for a pass.
    warning: str = ""


def junit_chunks(name: str, cases: Iterable[JUnitCase]) -> Iterator[bytes]:
    counts: Counter[str] = Counter()
    # The totals come first in the file, so the cases wait on disk until they are counted.
    with TemporaryFile() as body:
        for case in cases:
            counts[case.outcome] += 1
            body.write(_serialized(_element(case, name)))
        totals = {
            "name": xml_text(name),
            "tests": str(counts.total()),
            "failures": str(counts["fail"]),
            "errors": str(counts["error"]),
            "skipped": str(counts["skipped"]),
        }
        yield b'<?xml version="1.0" encoding="utf-8"?>\n'
        for tag in ("testsuites", "testsuite"):
            yield _serialized(Element(tag, totals)).replace(b" />\n", b">\n")
        yield from chunks_of(body)
    yield b"</testsuite>\n</testsuites>\n"


def _element(case: JUnitCase, suite: str) -> Element:
    element = Element(
        "testcase", name=xml_text(case.name), classname=xml_text(case.classname or suite)
    )
    if case.seconds is not None:
        element.set("time", f"{case.seconds:.3f}")
    if case.outcome in TAGS:
        cause = SubElement(element, TAGS[case.outcome], message=xml_text(case.message))
        # GitLab shows only the text, and other systems only the message.
        cause.text = xml_text(f"{case.message}\n{case.details}".strip())
    if case.warning:
        SubElement(element, "system-out").text = xml_text(f"Warning: {case.warning}")
    return element


def _serialized(element: Element) -> bytes:
    return tostring(element, encoding="unicode").encode() + b"\n"
