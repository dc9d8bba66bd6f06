"""What a person can pick in the client: enabled skills as prompts, and plans as resources."""

from urllib.parse import quote, unquote

from mcp import types

from wellworn.errors import PlanError
from wellworn.mcp.caller import Seat
from wellworn.mcp.plan_tools import plans_of
from wellworn.skills.skills import Skills

_PLANS = "wellworn://plans/"
_TEMPLATE = f"{_PLANS}{{name}}"
_MOST_COMPLETIONS = 100


def list_prompts(seat: Seat, params: object) -> types.ListPromptsResult:
    skills = Skills(seat.store, seat.agent).enabled()
    return types.ListPromptsResult(prompts=[types.Prompt(name=one.name, description=one.description) for one in skills])


def get_prompt(seat: Seat, params: types.GetPromptRequestParams) -> types.GetPromptResult:
    skill = Skills(seat.store, seat.agent).load(params.name)
    message = types.PromptMessage(role="user", content=types.TextContent(type="text", text=skill.instructions))
    return types.GetPromptResult(description=skill.description, messages=[message])


def list_resources(seat: Seat, params: object) -> types.ListResourcesResult:
    return types.ListResourcesResult(
        resources=[
            types.Resource(uri=_PLANS + quote(plan.name), name=plan.name, description=plan.goal, mime_type="text/plain")
            for plan in plans_of(seat).list()
            if not plan.finished
        ]
    )


def list_templates(seat: Seat, params: object) -> types.ListResourceTemplatesResult:
    template = types.ResourceTemplate(uri_template=_TEMPLATE, name="plan", description="Where a plan stands.")
    return types.ListResourceTemplatesResult(resource_templates=[template])


def read_resource(seat: Seat, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
    if not params.uri.startswith(_PLANS):
        raise PlanError(f"There is no such resource. Each has the form {_TEMPLATE}.")
    text = str(plans_of(seat).next(unquote(params.uri.removeprefix(_PLANS))))
    return types.ReadResourceResult(
        contents=[types.TextResourceContents(uri=params.uri, text=text, mime_type="text/plain")]
    )


def complete(seat: Seat, params: types.CompleteRequestParams) -> types.CompleteResult:
    plans = plans_of(seat).list() if getattr(params.ref, "uri", None) == _TEMPLATE else []
    names = [plan.name for plan in plans if plan.name.casefold().startswith(params.argument.value.casefold())]
    completion = types.Completion(
        values=names[:_MOST_COMPLETIONS], total=len(names), has_more=bool(names[_MOST_COMPLETIONS:])
    )
    return types.CompleteResult(completion=completion)
