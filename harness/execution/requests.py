"""The requests that a run has yet to make of a service, found without making any."""

from dataclasses import dataclass, field, replace

from conllu import TokenList

from harness.recipes.system import SUPPLIED
from harness.text.annotating import annotate
from harness.training.job import Job
from harness.training.prediction import model_input, spelling_for
from harness.workdir.model_specs import ModelSpec
from ud_treebanks.fetch import read_files
from ud_treebanks.sentences import blank


@dataclass
class Requests:
    names: set[str] = field(default_factory=set)
    #: False if a stage has yet to train, so that one request was counted for each gold sentence.
    is_exact: bool = True


def requests_left(job: Job) -> Requests | None:
    """The requests that a job has yet to make. None if the test set has not been fetched."""
    left = Requests()
    if job.stored():
        return left
    if not (job.input.path.is_file() and job.test.path.is_file()):
        return None
    sentences = read_files([job.input])
    for number, part in enumerate(job.parts):
        _add_part(left, job, job.annotators(number), part.of(sentences))
    return left


def _add_part(left: Requests, job: Job, specs: list[ModelSpec], gold: list[TokenList]) -> None:
    supplied, untrained = SUPPLIED[job.run_spec.input], [s for s in job.missing() if s.data]
    last = max((place for place, s in enumerate(specs) if s.stage.makes_requests), default=-1)
    # None once it depends on a model that is not there, or on replies.
    given: str | list[TokenList] | None = model_input(gold, supplied)
    for spec in specs[: last + 1]:
        if any(other in untrained for other in spec.with_dependencies()):
            given = None
        if given is None or (spec.stage.makes_requests and isinstance(given, str)):
            count = len(gold) if spec.stage.makes_requests else 0
            left.names |= {f"{job.key} {spec.output_key} {number}" for number in range(count)}
            left.is_exact, given = False, None
            continue
        spelling = spelling_for(spec, job.store)
        with spec.at_work(f"counting the requests of {spec.name}"):
            context = replace(spec.context(job.store, "cpu", cached=False), is_scored=job.is_scored)
            model = spec.load_in(job.store, context, job.run_spec.treebank)
            if spec.stage.makes_requests and not isinstance(given, str):
                with spelling.applied(given, writes_lemmas=False):
                    left.names |= model.requests_left([blank(s, spec.stage.reads) for s in given])
                given = None
            else:
                given = annotate(spec.stage, model, given, supplied, spelling)
