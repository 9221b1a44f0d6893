"""Reading a file's test cases as a stream, so that captured output is never held whole."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from xml.etree.ElementTree import ParseError

from defusedxml import DefusedXmlException

from stepwatch.sdk import Claim, InputFile, Status, UnreadableFile, finite_number, shorten

MAX_TEXT_CHARS = 4000
_ROOTS = ("testsuites", "testsuite")
_COMMENT_OR_TAG = re.compile(r"<!--.*?(?:-->|\Z)|<(?:[\w.-]{1,50}:)?([\w.-]{1,50})", re.DOTALL)
_FAULT_WORD = re.compile(r"(?i:\b(?:failure|failed|fatal|error)\b)|[a-z](?:Error|Exception)\b")
_THOUSANDS = re.compile(r"\d{1,3}(?:,\d{3})+\.\d+")
# CTest writes tests that it could not start as skipped, yet counts them as failed.
_NOT_STARTED = ("Unable to find executable", "Required Files Missing", "Fixture dependency failed")


def recognise(files: Sequence[InputFile]) -> Claim:
    # Exclusive, since captured output can look like any other format's log.
    return Claim([file for file in files if _root_name(file) in _ROOTS], "exclusive")


def _root_name(file: InputFile) -> str:
    head = file.head().lstrip()
    if not head.startswith("<"):
        return ""
    return next((match[1] for match in _COMMENT_OR_TAG.finditer(head) if match[1]), "")


@dataclass
class Case:
    """One `testcase`. `text` is the end of its failures' text, or else of its output."""

    id: str
    status: Status
    time_s: float | None
    has_bad_time: bool
    message: str = ""
    text: str = ""
    output: str = ""
    values: list[tuple[str, float]] = field(default_factory=list)


def read_cases(file: InputFile) -> list[Case]:
    from defusedxml.ElementTree import DefusedXMLParser

    collector = _Collector(file.name)
    parser = DefusedXMLParser(target=collector, forbid_dtd=True)
    try:
        for place, block in enumerate(file.blocks()):
            parser.feed(block if place else block.lstrip())
        parser.close()
    except DefusedXmlException:
        raise UnreadableFile(
            f"{file.name} has a DOCTYPE, which can declare entities and is never read. "
            "Test runners write none: remove it, and send the file again."
        ) from None
    except ParseError as error:
        raise UnreadableFile(
            f"{file.name} is not well-formed XML ({error}). If the test run was cut short or "
            "the file cut off, send a whole one."
        ) from None
    if not collector.cases:
        raise UnreadableFile(f"{file.name} has no test cases. Check that the runner found tests.")
    return collector.cases


class _Collector:
    """The XML parser's target."""

    def __init__(self, file_name: str) -> None:
        self.cases: list[Case] = []
        self._file_name = file_name
        self._tags: list[str] = []
        self._open: list[Case] = []

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        tag = tag.rpartition("}")[2]
        if not self._tags and tag not in _ROOTS:
            raise UnreadableFile(
                f"{self._file_name} has the root element {shorten(tag, 60)}, not testsuites or "
                "testsuite. Have the test runner write JUnit XML."
            )
        if tag == "testcase":
            self._open.append(_case(attributes))
        elif self._open and self._tags[-1] == "testcase":
            _add_outcome(self._open[-1], tag, attributes.get("message", "").strip())
        elif self._open and tag == "property":
            value = finite_number(attributes.get("value"))
            if value is not None and attributes.get("name"):
                self._open[-1].values.append((attributes["name"], value))
        self._tags.append(tag)

    def data(self, text: str) -> None:
        if not self._open:
            return
        case, tag = self._open[-1], self._tags[-1]
        if tag in ("failure", "error") or (tag == "skipped" and case.status == "skip"):
            case.text = (case.text + text)[-MAX_TEXT_CHARS:]
        elif tag in ("system-out", "system-err"):
            case.output = (case.output + text)[-MAX_TEXT_CHARS:]

    def end(self, _tag: str) -> None:
        self.data("\n")  # Keeps the texts of two failures apart.
        if self._tags.pop() == "testcase":
            case = self._open.pop()
            _settle_texts(case)
            self.cases.append(case)

    def close(self) -> None:
        """The parser calls this at the end of the file."""


def _case(attributes: Mapping[str, str]) -> Case:
    group, name = attributes.get("classname", ""), attributes.get("name", "")
    written = attributes.get("time", "").strip()
    time_s = finite_number(written.replace(",", "") if _THOUSANDS.fullmatch(written) else written)
    if time_s is not None and time_s < 0:
        time_s = None
    return Case(
        f"{group}::{name}" if group and name and group != name else name or group or "(unnamed)",
        "skip" if attributes.get("status") in ("notrun", "disabled") else "pass",
        time_s,
        has_bad_time=bool(written) and time_s is None,
    )


def _add_outcome(case: Case, tag: str, message: str) -> None:
    if tag in ("failure", "error") or (tag == "skipped" and message in _NOT_STARTED):
        if case.status != "fail":
            case.status, case.message, case.text = "fail", "", ""
    elif tag == "skipped" and case.status != "fail":
        case.status = "skip"
    else:
        return
    case.message = case.message or shorten(message, MAX_TEXT_CHARS)


def _settle_texts(case: Case) -> None:
    """Give a case without a message one from its text, and keep long text only for failures."""
    text, output = case.text.strip(), case.output.strip()
    if case.status != "fail":
        case.message, case.text = case.message or text, ""
    else:
        case.message = case.message or text or _excerpt(output)
        case.text = text or output
    case.output = ""


def _excerpt(output: str) -> str:
    """Quote output from its first line that speaks of a fault, or else its end."""
    if fault := _FAULT_WORD.search(output):
        words = output[output.rfind("\n", 0, fault.start()) + 1 :].split()
        return f"its output says: {shorten(' '.join(words), 200)}"
    return output and f"its output ends: {' '.join(output.split())[-150:]}"
