"""Has a model suggest inputs that would tell two versions apart. It decides nothing."""

from collections.abc import Callable

from optimizer.api.settings import Settings
from optimizer.cutting import shortened
from optimizer.errors import OptimizeError
from optimizer.judge.suggestions import Question
from optimizer.judge.types import GENERATOR
from optimizer.model.choose import open_model
from optimizer.model.types import Message, OutOfTime, PromptTooLong, Request
from optimizer.privacy.mask import Mask
from optimizer.refine.author import CHARS_PER_TOKEN, LARGE_REPLY, SMALL_GENERATOR
from optimizer.refine.prompting.prompts import GENERATOR_HEAD, LARGE_CONTEXT, rendered
from optimizer.refine.replies import parse_answer
from optimizer.source.analysis.context import prompt_context
from optimizer.source.change.diff import file_diff
from optimizer.source.project.ownership import is_own_source, is_test

_TEMPERATURE, _SECONDS = 0.5, 300.0


class Suggester:
    def __init__(self, settings: Settings, on_step: Callable[[str], None]) -> None:
        """Raises BadInput for a name that is no model's."""
        self._model = open_model(settings.model, settings.api_base, lambda progress: None)
        self._seed, self._on_step = settings.seed or 0, on_step
        self._calls = 0
        self.notes: list[str] = []

    def __call__(self, question: Question) -> str:
        """A model that fails leaves the verdict to the other inputs, and is not asked again."""
        if self.notes:
            return ""
        self._on_step(f"asking {self._model.name} for inputs to {question.target.label}")
        try:
            if not self._calls:
                self._model.prepare()
            self._calls += 1
            [reply] = self._model.complete([self._request(question)])
        except (OptimizeError, OutOfTime, PromptTooLong) as error:
            cause = getattr(error, "message", "") or str(error) or type(error).__name__
            self.notes.append(f"{self._model.name} suggested no inputs: {cause}")
            return ""
        return parse_answer(reply.text, GENERATOR).code

    def _request(self, question: Question) -> Request:
        model, target, mask = self._model, question.target, Mask()
        project, diffs = target.project, []
        most = min(SMALL_GENERATOR if model.small else LARGE_REPLY, model.context_tokens // 3)
        room = min(LARGE_CONTEXT, (model.context_tokens - most) * CHARS_PER_TOKEN // 4)
        for path in sorted({*question.original.files, *question.candidate.files, target.file}):
            if path.endswith(".py") and not is_test(path) and is_own_source(project, path):
                mask.read_near(project.root / path)
                sources = [v.read(project, path) for v in (question.original, question.candidate)]
                for source in filter(None, sources):
                    mask.read_source(source.decode(errors="replace"))
                diffs.append(file_diff(path, *sources))
        context = prompt_context(target, room)
        text = rendered(
            "witness",
            mask,
            small=model.small,
            diff=shortened(mask.text("".join(diffs)).rstrip(), room),
            function=context.function,
            uses=context.uses,
            qualname=target.qualname,
            entry=GENERATOR_HEAD.removeprefix("def ").rstrip(":"),
            lacks=question.lacks,
            earlier=question.earlier,
        )
        prefill, stop = (f"```python\n{GENERATOR_HEAD}", ("\n```",)) if model.small else ("", ())
        messages = (Message("user", text),)
        return Request(
            messages, most, _TEMPERATURE, self._seed + self._calls, prefill, stop, _SECONDS
        )
