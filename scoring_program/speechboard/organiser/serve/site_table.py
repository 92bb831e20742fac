"""The table of results in a served phase's reference data.

Its dataset keeps the label of the bundle's own, so `publish --update` leaves it alone. The name also says which output
folder wrote it and when, which keeps a `serve` on another machine out.
"""

import re
import secrets
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from speechboard.core.challenge import Files
from speechboard.core.files.archive import zip_bytes
from speechboard.core.problems import Problem, SetupError
from speechboard.core.results_table import KnownResult, table_file
from speechboard.organiser.serve.ledger import Ledger
from speechboard.organiser.site.holdings import change_task
from speechboard.team.site.competitions import SitePhase
from speechboard.team.site.connection import Site, SiteError
from speechboard.team.site.datasets import Label, digest_of, read_label

LONG_WAIT = timedelta(hours=1)  # after this, a call that has had no effect is taken for lost
_KEPT_FOR = timedelta(days=2)  # a queued run may still have a link to a table that was replaced
_WRITER = re.compile(r"copy by(\w+)_at(\d+)_")
_REFERENCE = "reference_data"


def check_reference(phase: SitePhase, digest_on_site: str | None, public_files: Files) -> None:
    """Stop unless the site has the phase as this challenge file and reference would bundle it."""
    if digest_on_site != digest_of(public_files):
        cause = "on the site it has other ids than this reference, or isn't served"
        fix = "give the reference that it was bundled with, or run `bundle` and `publish --update`"
        raise SetupError(Problem(f"The phase {phase.name}", cause, fix, code="reference-differs"))


def own_dataset(site: Site, phase: SitePhase, ledger: Ledger, now: datetime) -> Any:
    """Return the task's reference data. Stop if another folder's `serve` may still have calls under way."""
    dataset = site.get(f"tasks/{phase.tasks[0].id}/")[_REFERENCE]
    writer = _WRITER.search(dataset["name"] or "")
    if writer and writer[1] != ledger.name and now.timestamp() - int(writer[2]) < LONG_WAIT.total_seconds():
        cause = "a `serve` with another --output has served it within the last hour"
        fix = "use that folder, or stop that `serve` and wait an hour"
        raise SetupError(Problem(f"The phase {phase.name}", cause, fix, code="already-serving"))
    return dataset


def put_table(
    site: Site, phase: SitePhase, key: str, public_files: Files, results: Mapping[str, KnownResult], ledger: Ledger
) -> None:
    """Give the phase's task a new table of these results, by digest."""
    now = site.now()
    old = own_dataset(site, phase, ledger, now)
    if label := read_label(old["name"] or ""):
        check_reference(phase, label.digest, public_files)
    copy = f"by{ledger.name}_at{int(now.timestamp())}_{secrets.token_hex(4)}"
    name = Label(key, True, digest_of(public_files)).new_name(_REFERENCE, copy)
    new = site.upload(_REFERENCE, "results.zip", zip_bytes(public_files | table_file(results)), name=name)
    own_dataset(site, phase, ledger, now)
    change_task(site, phase, {_REFERENCE: new.key})
    own_dataset(site, phase, ledger, now)  # of two that wrote at once, only the later goes on
    if _WRITER.search(old["name"] or ""):
        ledger.old_tables[old["id"]] = now


def delete_old_tables(site: Site, ledger: Ledger, now: datetime) -> None:
    """Free the account's storage of the tables that no run can need any more."""
    for dataset_id, replaced in list(ledger.old_tables.items()):
        if now - replaced < _KEPT_FOR:
            continue
        try:
            site.write("DELETE", f"datasets/{dataset_id}/")
        except SiteError as error:
            if error.http_status not in (400, 403, 404):  # it is in use again, or gone
                raise
        del ledger.old_tables[dataset_id]
