"""Looks for awaited files in storage, and for awaited partitions on a cluster."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from querybeat.engines.protocol import Engine, UnknownOutcome
from querybeat.errors import QuerybeatError, Unavailable
from querybeat.inputs.guard import Guard
from querybeat.inputs.resolve import Awaited, AwaitedFile, AwaitedPartition
from querybeat.model.identity import Identity
from querybeat.model.inputs import InputReport
from querybeat.storage import Storage, StoreUnavailable
from querybeat.storage.roots import split
from querybeat.storage.survey import Place

log = logging.getLogger(__name__)

_CAUSE_CHARS = 500
_ASKED_ALONG = 200  # How many partitions of other runs go into one question to a cluster.


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a probe could not tell. In an outage, all else from that store or cluster fails too."""

    cause: str
    is_outage: bool = False


Answer = bool | Failure


class _Table(NamedTuple):
    """What a user may see of a table is theirs alone."""

    cluster: str
    user: str
    schema: str
    name: str


class Prober:
    """For one thread and one round of looks: it asks nothing twice, so make a new one for each."""

    def __init__(
        self, data: Storage, engine_of: Callable[[str], Engine], engines: Iterable[Engine] = ()
    ) -> None:
        self._data = data
        self._survey = data.survey()
        self._engine_of = engine_of
        self._engines = list(engines)
        self._guards: dict[str, Guard] = {}  # By user.
        self._files: dict[str, Answer] = {}
        self._partitions: dict[_Table, dict[AwaitedPartition, Answer]] = defaultdict(dict)
        self._expected: dict[_Table, list[AwaitedPartition]] = defaultdict(list)

    def expect(self, items: Iterable[Awaited], *, cluster: str, user: str) -> None:
        """Tell it of the round's looks before the first, and they share listings and queries."""
        for item in items:
            if isinstance(item, AwaitedFile):
                self._survey.expect(item.location)
            else:
                self._expected[_Table(cluster, user, item.schema, item.table)].append(item)

    def look(self, items: Iterable[Awaited], *, cluster: str, identity: Identity) -> InputReport:
        """Each item once, in order. Never raises: an error is reported as `label: cause`."""
        wanted = list(dict.fromkeys(items))
        files = [item for item in wanted if isinstance(item, AwaitedFile)]
        partitions = [item for item in wanted if isinstance(item, AwaitedPartition)]
        answers = self._about_files(files, identity)
        answers |= self._about_partitions(partitions, cluster, identity)
        found: list[str] = []
        missing: list[str] = []
        errors: list[str] = []
        for item in wanted:
            answer = answers[item]
            if isinstance(answer, Failure):
                errors.append(f"{item.label}: {answer.cause}")
            else:
                (found if answer else missing).append(item.label)
        return InputReport(tuple(found), tuple(missing), tuple(errors))

    def _about_files(
        self, files: Sequence[AwaitedFile], identity: Identity
    ) -> dict[Awaited, Answer]:
        if identity.user not in self._guards:
            self._guards[identity.user] = Guard(identity, self._data, self._engines)
        answers: dict[Awaited, Answer] = {}
        outages: dict[str, Failure] = {}
        for file in files:
            try:
                place = self._survey.locate(file.location)
                self._guards[identity.user].require_at(place.real, file.location)
            except Exception as error:
                answers[file] = _failure(error)
                continue
            bucket, _ = split(place.real)
            answer = answers[file] = outages.get(bucket) or self._about_file(place)
            if isinstance(answer, Failure) and answer.is_outage:
                outages[bucket] = answer
        return answers

    def _about_file(self, place: Place) -> Answer:
        if place.written not in self._files:
            try:
                self._files[place.written] = self._survey.has_data(place)
            except Exception as error:
                self._files[place.written] = _failure(error)
        return self._files[place.written]

    def _about_partitions(
        self, wanted: Sequence[AwaitedPartition], cluster: str, identity: Identity
    ) -> dict[Awaited, Answer]:
        tables: dict[_Table, list[AwaitedPartition]] = defaultdict(list)
        for each in wanted:
            tables[_Table(cluster, identity.user, each.schema, each.table)].append(each)
        answers: dict[Awaited, Answer] = {}
        outage: Failure | None = None
        for table, partitions in tables.items():
            if outage:
                answers.update(dict.fromkeys(partitions, outage))
                continue
            told = self._about_table(table, identity, partitions)
            answers.update(zip(partitions, told, strict=True))
            outage = next((a for a in told if isinstance(a, Failure) and a.is_outage), None)
        return answers

    def _about_table(
        self, table: _Table, identity: Identity, wanted: Sequence[AwaitedPartition]
    ) -> list[Answer]:
        known = self._partitions[table]
        if own := [each for each in wanted if each not in known]:
            others = (each for each in self._expected[table] if each not in known)
            asked = list(dict.fromkeys([*own, *islice(others, _ASKED_ALONG)]))
            told = self._ask_cluster(table, identity, asked)
            if isinstance(told[0], Failure) and asked != own:  # The fault may be another run's.
                del self._expected[table]
                asked, told = own, self._ask_cluster(table, identity, own)
            known.update(zip(asked, told, strict=True))
        return [known[each] for each in wanted]

    def _ask_cluster(
        self, table: _Table, identity: Identity, partitions: Sequence[AwaitedPartition]
    ) -> Sequence[Answer]:
        try:
            engine = self._engine_of(table.cluster)
        except Exception as error:
            return [replace(_failure(error), is_outage=True)] * len(partitions)
        specs = [dict(partition.spec) for partition in partitions]
        try:
            return engine.has_partitions(identity, table.schema, table.name, specs)
        except Exception as error:
            return [_failure(error)] * len(partitions)


def _failure(error: Exception) -> Failure:
    if not isinstance(error, QuerybeatError):
        # A driver's own text may hold a URL with its password, so it stays out of the report.
        log.error("An input probe failed unexpectedly.", exc_info=error)
        return Failure(f"The probe failed with {type(error).__name__}. See the node's log.", True)
    is_outage = isinstance(error, StoreUnavailable | Unavailable | UnknownOutcome)
    return Failure(" ".join(str(error).split())[:_CAUSE_CHARS], is_outage)
