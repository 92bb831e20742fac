"""The competition's pages during and after unsealing. Marks in Markdown comments tell a later run what was done."""

from collections.abc import Sequence
from dataclasses import replace

from speechboard.core.pages.grid import Grid, markdown_table, markdown_text
from speechboard.organiser.bundle.pages import RESULTS, with_styled_tables, without_sealing
from speechboard.organiser.rank.standings import rows_grid
from speechboard.organiser.rank.stored import StoredStandings
from speechboard.organiser.rank.winners import PROVISIONAL
from speechboard.organiser.site.leaderboard import RerunMark
from speechboard.team.site.competitions import Competition, Page, SitePhase
from speechboard.team.site.marks import SAVED_RULE, has_results, results_marks
from speechboard.worker import NO_SCORE

_COLUMNS = ("Rank", "Team", "Score", "95% interval", "Language", "Prize", "Note")


def without_saved_rule(pages: Sequence[Page]) -> list[Page]:
    """Return the pages without the note of the rule."""
    return [replace(page, content=SAVED_RULE.sub("", page.content)) for page in pages]


def with_saved_rule(pages: Sequence[Page], rule: str) -> list[Page]:
    """Return the pages with an unseen note of the rule, which any organiser's next run will find."""
    first, *others = without_saved_rule(pages)
    return [replace(first, content=f"{first.content}\n\n<!-- leaderboard rule to restore: {rule} -->"), *others]


def ranking_grids(standings: StoredStandings, competition: Competition) -> list[Grid]:
    """Lay out every ranking, under its full title if the standings have it, and else under the site's."""
    columns = competition.leaderboard.columns if competition.leaderboard else ()
    by_key = {column.key: column for column in columns}
    titles = standings.origin.titles if standings.origin else {}
    grids = []
    for task, rows in standings.rankings.items():
        column = by_key[standings.columns[task]]
        grids.append(rows_grid(titles.get(task, column.title), column.is_descending, rows, _COLUMNS))
    return grids


def _section(
    standings: StoredStandings, competition: Competition, phase: SitePhase, reruns: Sequence[RerunMark]
) -> str:
    opening, closing = results_marks(phase)
    blocks = [opening, f"## Standings of the phase {markdown_text(phase.name)}"]
    if standings.notice:
        blocks.append(f"**{markdown_text(standings.notice)}**")
    blocks.append(
        f"The leaderboard sorts by its first column, so each ranking is given here. On the leaderboard, {NO_SCORE} or "
        f"-{NO_SCORE} means that the team has no score in that column."
    )
    for grid in ranking_grids(standings, competition):
        blocks += [f"### {markdown_text(grid.title)}", with_styled_tables(markdown_table(grid)).strip()]
    if any(row.provisional for row in standings.rows):
        blocks.append(PROVISIONAL)
    if standings.signature:
        blocks.append(f"Signature: {markdown_text(standings.signature)}")
    if reruns:
        blocks.append("\n".join(rerun.mark for rerun in reruns))
    return "\n\n".join([*blocks, closing])


def _with_section(pages: Sequence[Page], phase: SitePhase, section: str) -> list[Page]:
    """Put the section where it was before, or else below what the Results page says. Other text stays."""
    opening, closing = results_marks(phase)
    changed = list(pages)
    for index, page in enumerate(pages):
        before, _, rest = page.content.partition(opening)
        if closing in rest:
            changed[index] = replace(page, content=before + section + rest.partition(closing)[2])
            return changed
    for index, page in enumerate(pages):
        if page.title == RESULTS:
            changed[index] = replace(page, content=f"{page.content}\n\n{section}")
            return changed
    return [*pages, Page(RESULTS, section)]


def unsealed_pages(
    standings: StoredStandings, competition: Competition, phase: SitePhase, reruns: Sequence[RerunMark]
) -> list[Page]:
    """Return the pages with the results. What they say of sealing goes once no phase is sealed any more."""
    section = _section(standings, competition, phase, reruns)
    pages = _with_section(without_saved_rule(competition.pages), phase, section)
    # A phase with no end is served, and is never unsealed.
    if any(other.hide_output and other.end and not has_results(pages, other) for other in competition.phases):
        return pages
    return [replace(page, content=without_sealing(page.content) or f"See the page {RESULTS}.") for page in pages]
