"""The feed validator on the command line."""

from typing import Annotated, Any

from typer import Argument

from crawler.cli.app import command
from crawler.cli.context import open_with_jobs
from crawler.cli.options import AsJSON
from crawler.cli.printing import plain, print_fields, print_json, relative
from crawler.model import FeedwrightError
from crawler.policy.words import count, duration, size


@command
def validate(
    url: Annotated[str, Argument(help="A feed, or a page that links to one.")], as_json: AsJSON = False
) -> None:
    """Fetch a feed now, and list its problems. Fails only if it cannot be read."""
    from crawler.publishers.history import HOURS
    from crawler.publishers.validator import report_on

    report = report_on(open_with_jobs(), url, public=False)
    if as_json:
        print_json([report])
    else:
        fields = {"URL": report["url"], "Title": report["title"], "Format": report["format"]}
        if report["format"]:
            fields |= {"Entries": report["entries"], "Size": size(report["bytes"]), "Hub": report["hub_url"]}
            fields["Verdict"] = report["verdict"]
        if delivery := report["delivery"]:
            share, delay = delivery["not_modified_share"] or 0, delivery["median_delay_seconds"]
            fields |= {
                "Figures of": report["updates"]["feed_url"],
                "Updates": report["updates"]["reason"],
                "Next check": relative(report["updates"]["next_check_at"]),
                "Delivery": f"by {'push' if delivery['push'] else 'poll'}, "
                f"to {count(delivery['subscribers'], 'subscriber')}",
                f"Last {HOURS} h": f"{count(delivery['checks'], 'check')}, "
                f"{share:.0%} answered 304, {size(delivery['bytes'])}",
                "Median delay": None if delay is None else duration(delay),
            }
        if minimum := report["min_interval_seconds"]:
            fields["Publisher's minimum"] = f"{duration(minimum)} between scheduled checks"
        print_fields(fields)
        for problem in report["problems"]:
            print(f"\n{problem['level']}: {plain(problem['message'])}\n  Fix: {plain(problem['fix'])}")
        if not report["problems"]:
            print("\nNo problems found.")
        for number, entry in enumerate(report["first_entries"], 1):
            print(f"\nEntry {number}, as apps receive it")
            print_fields(_shown(entry))
    if not report["format"]:
        raise FeedwrightError(report["problems"][0]["message"])


def _shown(entry: dict[str, Any]) -> dict[str, Any]:
    files = ", ".join(f"{file['url']} ({file['type'] or 'no type'})" for file in entry["enclosures"])
    shown = {"Title": entry["title"], "Date": entry["published_at"], "Link": entry["url"]}
    return shown | {"Picture": entry["image"], "Files": files or None}
