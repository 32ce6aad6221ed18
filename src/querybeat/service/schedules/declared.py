"""A schedule as a file declares it, and how the files' problems are told."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from querybeat.access.principal import Refusal
from querybeat.errors import Invalid, NotFound
from querybeat.model.definition import Draft

_PROBLEMS_SHOWN = 20


@dataclass(frozen=True, slots=True)
class Declared:
    draft: Draft
    name: str
    place: str  # The file and the line.

    @property
    def label(self) -> str:
        return f"{self.place} ({self.name})"

    @contextmanager
    def noting(self, problems: list[str]) -> Iterator[None]:
        """A fault joins the problems, and a refusal is raised. Both say where it is declared."""
        try:
            yield
        except (Invalid, NotFound) as error:
            problems.append(f"{self.label}: {error}")
        except Refusal as error:
            raise Refusal(f"{self.label}: {error}", error.target) from None


def refuse(problems: Sequence[str]) -> None:
    if problems:
        more = len(problems) - _PROBLEMS_SHOWN
        lines = [*problems[:_PROBLEMS_SHOWN], *([f"And {more} more."] if more > 0 else [])]
        raise Invalid("\n".join([*lines, "Nothing was changed."]))
