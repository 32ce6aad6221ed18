"""The schedules that wait on each other, drawn pipeline by pipeline."""

from dataclasses import dataclass

from fastapi import APIRouter, Request, Response

from querybeat.doors.console import graph_layout, replies
from querybeat.doors.console.graph_layout import Arrow, Drawing
from querybeat.doors.console.visitor import Me
from querybeat.service.diagnosis import pipelines
from querybeat.service.diagnosis.pipelines import Hold, Pipeline
from querybeat.service.schedules import schedules

router = APIRouter()

_READABLE_WHOLE = 30


@dataclass(frozen=True, slots=True)
class Picture:
    """A box has its schedule's id. The one for a schedule's hidden upstreams has the negative."""

    pipeline: Pipeline
    drawing: Drawing
    arrows: dict[Arrow, Hold]  # The gravest last, so that they are drawn on top.

    def upstream_names(self, schedule_id: int) -> list[str]:
        members = self.pipeline.members
        return [
            members[source].schedule.name if source in members else "a hidden schedule"
            for source, target in self.arrows
            if target == schedule_id
        ]


@router.get("/graph")
def graph(request: Request, caller: Me, schedule: str = "", whole: bool = False) -> Response:
    chosen = schedules.get(caller, schedule.strip()) if schedule.strip() else None
    left_out = 0
    if chosen is None:
        shown = pipelines.every(caller)
    elif (its_own := pipelines.around(caller, chosen)) is None:
        shown = []
    elif whole or len(its_own.members) <= _READABLE_WHOLE:
        shown = [its_own]
    else:
        shown = [pipelines.narrowed(its_own, chosen.id)]
        left_out = len(its_own.members) - len(shown[0].members)
    return replies.page(
        request,
        "graph.html",
        chosen=chosen,
        pictures=[_picture(pipeline) for pipeline in shown],
        left_out=left_out,
        box_width=graph_layout.BOX_WIDTH,
        box_height=graph_layout.BOX_HEIGHT,
        Hold=Hold,
    )


def _picture(pipeline: Pipeline) -> Picture:
    boxes = list(pipeline.members)
    arrows = {(source, target): hold for (source, target), hold in pipeline.holds.items()}
    for schedule_id, member in pipeline.members.items():
        if member.hidden_hold is not None:
            boxes.append(-schedule_id)
            arrows[-schedule_id, schedule_id] = member.hidden_hold
    drawing = graph_layout.draw(tuple(boxes), tuple(arrows))
    return Picture(pipeline, drawing, dict(sorted(arrows.items(), key=lambda item: item[1])))
