"""What works on this machine, and how to fix what does not."""

from dataclasses import dataclass
from importlib.metadata import version

from optimizer.api.settings import DEFAULTS, Settings
from optimizer.api.workspace import sandbox_options
from optimizer.errors import OptimizeError, Unavailable
from optimizer.model.types import Message, OutOfTime, PromptTooLong, Request
from sandbox import probe

# The smallest request that shows the address, the name and the key to be right.
_GREETING = Request((Message("user", "Say OK."),), max_tokens=16, temperature=0, seed=0, timeout=30)


@dataclass(frozen=True)
class Check:
    name: str
    works: bool
    detail: str
    fix: str = ""


@dataclass(frozen=True)
class Diagnosis:
    version: str
    sandbox: str | None  # the engine that a run would use
    checks: tuple[Check, ...]
    ready: bool  # whether the main job can run. `verify` needs only the sandbox.
    exit_code: int


def doctor(settings: Settings = DEFAULTS) -> Diagnosis:
    """Start each sandbox engine, and send a named model one short request that holds no code."""
    engines = [
        Check(found.engine, found.works, found.detail, found.fix)
        for found in probe(sandbox_options(settings))
    ]
    wanted = "docker" if settings.image and settings.sandbox == "auto" else settings.sandbox
    usable = (check.name for check in engines if check.works and wanted in ("auto", check.name))
    sandbox, model = next(usable, None), _check_model(settings)
    ready = sandbox is not None and model.works
    # The embedded model is optional, so only a model that was asked for can fail the check.
    passes = ready or (sandbox and not settings.model and not settings.api_base)
    code = 0 if passes else Unavailable.exit_code
    return Diagnosis(version("grounded-optimizer"), sandbox, (*engines, model), ready, code)


def _check_model(settings: Settings) -> Check:
    from optimizer.model.choose import open_model
    from optimizer.model.embedded.model import EmbeddedModel

    try:
        model = open_model(settings.model, settings.api_base, lambda progress: None)
        if isinstance(model, EmbeddedModel):
            return Check("model", True, f"the embedded runtime is installed, for {model.name}")
        model.complete([_GREETING])
    except OptimizeError as error:
        return Check("model", False, error.message, error.hint)
    except (OutOfTime, PromptTooLong) as error:
        return Check("model", False, str(error), "Check the model's server.")
    return Check("model", True, f"{model.name} answers")
