"""Shapes and models for programs. The keys are public: later versions only add to them."""

from __future__ import annotations

import json
import os

from dryfit.analysis.accepted import Accepted
from dryfit.analysis.shapes import Annotation
from dryfit.analysis.survey import Model, Survey
from dryfit.report import json as check_json


def render(survey: Survey, colour: bool) -> str:
    whole = json.loads(check_json.render(survey.report, colour, False))
    whole["tensors"] = [_tensor(annotation) for annotation in survey.annotations]
    whole["models"] = [_model(model) for model in survey.models]
    return json.dumps(whole, indent=2)


def _tensor(annotation: Annotation) -> dict[str, object]:
    return {
        "name": annotation.name + annotation.part,
        "role": annotation.role,
        "path": annotation.path.replace(os.sep, "/"),
        **annotation.position._asdict(),
        "shapes": annotation.shapes,
        "last_batch": annotation.last_batch,
        "dtype": annotation.dtype,
    }


def _model(model: Model) -> dict[str, object]:
    return {
        "name": model.name,
        "path": model.path.replace(os.sep, "/"),
        "cell": model.cell,
        "line": model.line,
        "input": model.input,
        "outputs": model.outputs,
        "guessed": model.guessed,
        "accepts": model.accepted and _accepted(model.accepted),
        "reason": model.reason or None,
    }


def _accepted(accepted: Accepted) -> dict[str, object]:
    constraints = [
        {"text": each.text, "axes": each.axes, "tied": each.tied, **each.sizes._asdict()}
        for each in accepted.constraints
    ]
    return {**accepted._asdict(), "constraints": constraints}
