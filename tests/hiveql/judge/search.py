"""Puts probes to both engines."""

from tests.hiveql.judge import areas
from tests.hiveql.judge.probes import Shape
from tests.hiveql.judge.verdicts import Trial, Verdict


class Search:
    """`remembered` maps a probe's text to Hive's answer, and saves asking again."""

    def __init__(self, hive, ours, remembered=None):
        self._hive, self._ours = hive, ours
        self._remembered = {} if remembered is None else remembered
        self.known = areas.known_differences()

    def trials(self, probes):
        ours = {probe: self._ours.ask(probe) for probe in probes}
        new = [probe for probe in probes if probe.sql not in self._remembered]
        # What we refuse, Hive often does too, and one refusal fails a whole shared query.
        shared = self._hive.ask_together([probe for probe in new if not ours[probe].error])
        for probe in new:
            answer = shared.get(probe)
            # Hive's functions reuse objects, so a neighbour in the query can change an answer.
            if answer is None or self._is_suspect(Trial(probe, answer, ours[probe])):
                answer = self._hive.ask(probe)
            self._remembered[probe.sql] = answer
        return [Trial(probe, self._remembered[probe.sql], ours[probe]) for probe in probes]

    def _is_suspect(self, trial):
        is_expression = trial.probe.shape is Shape.EXPRESSION
        return is_expression and trial.verdict(self.known) is Verdict.SILENT


def described(trial, verdict, most_lines=4):
    if trial.hive.error or trial.ours.error:
        lines = [f"Hive: {_brief(trial.hive)}", f"Ours: {_brief(trial.ours)}"]
    else:
        lines = trial.differences()[:most_lines] or [_brief(trial.hive)]
    return "\n    ".join([f"{verdict}: {trial.probe.sql}", *(line[:600] for line in lines)])


def _brief(answer):
    return answer.error or f"{answer.types} {answer.rows}"
