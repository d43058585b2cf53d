"""Turn what the reader noted and what a format requires into problems, one for each cause."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from crawler.formats import faults
from crawler.formats.inspection import requirements
from crawler.formats.inspection.reading import Inspection, Part, Remark
from crawler.formats.inspection.requirements import Finding
from crawler.formats.inspection.syntax import END_THE_DOCUMENT, SyntaxFault
from crawler.policy import urls
from crawler.policy.words import printable
from crawler.publishers.report import Problem, quote

# The fields that give each thing. One that is at fault explains why the thing is missing.
_TOPICS = {
    "title": "title", "link": "link url home_page_url", "guid": "guid id", "self": "feed_url",
    "author": "author name",
    "date": "pubdate published updated date date_published date_modified publication_date",
    "text": "description encoded content summary content_html content_text", "entries": "item entry items",
}  # fmt: skip
_TOPIC_OF = {name: topic for topic, names in _TOPICS.items() for name in names.split()}
EVERYTHING = frozenset(_TOPICS)
_FILES = ("enclosure", "json:attachments[]", "json:mime_type", "json:size_in_bytes")
_LONGEST_QUOTED = 120
_MOST_KINDS = 50


@dataclass(slots=True)
class Findings:
    """Keeps the first of each kind, and counts the others."""

    inspection: Inspection
    is_show: bool
    _remarks: dict[object, tuple[Remark, int]] = field(default_factory=dict)
    _syntax: dict[str, tuple[SyntaxFault, int]] = field(default_factory=dict)
    _has_more_kinds: bool = False

    def add(self, part: Part, extra: Iterable[Finding] = ()) -> frozenset[str]:
        """Returns the topics whose absence from the reading needs no further word."""
        if fault := part.syntax_fault:
            first, times = self._syntax.get(fault.cause, (fault, 0))
            if times or len(self._syntax) < _MOST_KINDS:
                self._syntax[fault.cause] = first, times + 1
            if fault.hides_the_rest:
                return EVERYTHING
        if part.outline is None:
            return frozenset()
        noted = [Finding(remark, remark.where.name) for remark in part.remarks if not _is_lawful(remark)]
        unmet = requirements.unmet(part.outline, is_show=self.is_show)
        at_fault: set[str] = set()
        values: set[tuple[object, ...]] = set()
        for remark, about, is_absence in [*noted, *unmet, *extra]:
            # A misspelt field is not also missing, and an unreadable value is not also in the wrong form.
            value = (remark.where, remark.attribute, remark.text or remark.fault)
            if value in values or (is_absence and about in at_fault):
                continue
            values.add(value)
            if remark.fault.level == "warning":
                at_fault.add(about)
            self._count(remark)
        names = (name.rpartition(":")[2] for name in at_fault)
        return frozenset(_TOPIC_OF[name] for name in names if name in _TOPIC_OF)

    def problems(self) -> Iterator[Problem]:
        for fault, times in self._syntax.values():
            yield self._of_syntax(fault, times)
        if not self.inspection.complete and not self.inspection.head.syntax_fault:
            yield self._cut_short()
        for remark, times in self._remarks.values():
            yield self._of_remark(remark, times)
        if self._has_more_kinds:
            message = f"Only the first {_MOST_KINDS} kinds of fault are listed."
            yield Problem("note", "partly_checked", message, "Mend these, and check again.")

    def _count(self, remark: Remark) -> None:
        kind = (remark.fault, remark.where.label, remark.attribute)
        first, times = self._remarks.get(kind, (remark, 0))
        if times or len(self._remarks) < _MOST_KINDS:
            self._remarks[kind] = first, times + 1
        else:
            self._has_more_kinds = True

    def _of_remark(self, remark: Remark, times: int) -> Problem:
        fault, where = remark.fault, remark.where
        subject = f"{printable(where.label)} on line {self.inspection.line_of(where.offset)}"
        if remark.attribute:
            subject = f"the {printable(remark.attribute, 80)} of {subject}"
        if 0 < len(remark.text) <= _LONGEST_QUOTED:
            subject = f"{quote(urls.masked(remark.text))} in {subject}"
        elif subject.startswith(("the ", "one ")):
            subject = subject[0].upper() + subject[1:]
        is_about_file = where.name in _FILES or where.attrs.get("rel") == "enclosure"
        code = "enclosure_invalid" if is_about_file else fault.code
        return Problem(fault.level, code, f"{subject} {fault.says}.{_more(times)}", fault.fix)

    def _of_syntax(self, fault: SyntaxFault, times: int) -> Problem:
        inspection = self.inspection
        stops_reading = fault is inspection.head.syntax_fault and not inspection.complete
        if stops_reading and fault.ends_early:
            return self._cut_short()
        language = "valid JSON" if inspection.is_json else "well-formed XML"
        effect = (
            "We cannot read all of it." if stops_reading else "We repair it, but stricter readers stop there."
        )
        message = (
            f"The feed is not {language} at {inspection.place_of(fault.offset)}: {fault.cause}. {effect}"
            f"{_more(times)} A syntax error can hide other faults, so check again when it is mended."
        )
        return Problem("warning", "malformed", message, fault.fix)

    def _cut_short(self) -> Problem:
        message = f"The document stops before its end, at {self.inspection.place_of()}."
        return Problem("warning", "cut_short", message, END_THE_DOCUMENT)


def _is_lawful(remark: Remark) -> bool:
    """Atom says what a relative address means, and a description may be HTML."""
    name = remark.where.name
    if remark.fault is faults.MARKUP_IN_TEXT:
        return name.endswith(("description", "summary"))
    is_relative = remark.fault in (faults.RELATIVE_ADDRESS, faults.RELATIVE_IN_HTML)
    # A feed's own address is judged by where the feed was found.
    return is_relative and name.startswith(("atom:", "json:feed_url"))


def _more(times: int) -> str:
    return f" The same goes for {times - 1:,} more." if times > 1 else ""
