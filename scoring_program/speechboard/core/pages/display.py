"""How every command's result shows itself."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from speechboard.core.pages.grid import Grid

Block = Grid | str  # a table, or a line of text


class Displayed(ABC):
    """A result that says what it has to show. A notebook gets that as escaped HTML."""

    @abstractmethod
    def blocks(self) -> Sequence[Block]:
        """Return the tables and lines to show, in order. Empty lines are left out."""

    def _repr_html_(self) -> str:
        from speechboard.core.pages.html import render  # Jinja is slow to load

        return render("core/pages/templates/notebook.html", blocks=self.blocks()).decode()
