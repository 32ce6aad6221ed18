"""The model values that the metastore keeps as JSON."""

from querybeat.metastore.db.columns import Codec
from querybeat.model.definition import Definition, Job
from querybeat.model.inputs import InputReport
from querybeat.model.result import Result
from querybeat.model.run import Rendered

DEFINITION = Codec(Definition)
JOB = Codec(Job)
RENDERED = Codec(Rendered)
INPUTS = Codec(InputReport)
RESULT = Codec(Result)
NAMES = Codec(tuple[str, ...])
