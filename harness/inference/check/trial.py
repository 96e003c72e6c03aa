"""The steps of `check-system`. They run in a child process, in the place of a job."""

import faulthandler
import math
import multiprocessing
import os
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from conllu import TokenList
from pydantic import BaseModel

from harness.annotation import annotate
from harness.contract import EpochStage, Model, Stage
from harness.errors import HarnessError
from harness.events import Listener, cause
from harness.inference.check.probes import Level, difference, faults, probes
from harness.recipes.isolation import active
from harness.training.experiment import Experiment
from harness.training.job import Job
from harness.training.plan import Plan
from harness.training.protocol import Trainer
from harness.workdir.model_specs import ModelSpec
from harness.workdir.results import Result
from ud_treebanks import conllu
from ud_treebanks.fetch import read_files
from ud_treebanks.sentences import blank
from ud_treebanks.text import raw_text


class Finding(BaseModel):
    level: Level
    step: str
    text: str = ""


@dataclass
class Trial:
    experiment: Experiment
    #: The seconds that a step may take. After that, the stack is written to `dump` and all ends.
    timeout: float
    dump: Path

    def run(self, device: str, listener: Listener) -> Result:
        """Send each finding as a note. A fault that leaves nothing to try is raised instead."""
        self.device, self.listener = device, listener
        self.findings: list[Finding] = []
        with self._step("reading the recipe", fatal=True):
            plan = Plan(self.experiment)
            plan.store.create()
            [job] = plan.runs
            if isinstance(job, Result):
                raise HarnessError(job.error)
        self.job, self.test = job, read_files([job.test])
        for name, spec in job.specs.items():
            if spec.data or name not in job.running:
                with self._step(f"training {name}", fatal=True):
                    Trainer(job.store, device, Listener()).train([spec])
        outputs = {}
        for name in job.running:
            with active(job.specs[name].namespaces):
                outputs[name] = self._try_stage(job.specs[name])
        if faultless := {name: output for name, output in outputs.items() if output}:
            with self._step("loading the models in a new process"):
                self._reload_elsewhere(faultless)
        if not self._errors():
            with self._step("the whole system"):
                score = job.run(device, Listener()).counts["LAS"].f1
                self._find(
                    "ok", f"LAS {score:.2f} on synthetic data, from {job.run_spec.input} input"
                )
        return Result.of(job.run_spec)

    def _try_stage(self, spec: ModelSpec) -> list[TokenList] | None:
        """The stage's output for the test set, or None if the stage has faults."""
        errors = self._errors()
        with self._step(f"{spec.name} on ordinary sentences"):
            model = spec.load(self.job.store, self.device)
            output = _output(spec.stage, model, self.test)
            self._inspect(spec.stage, output)
        if self._errors() > errors:
            return None
        self._probe(spec, model)
        if isinstance(spec.stage, EpochStage):
            with self._step(f"saving and loading {spec.name}"):
                self._save_and_load(spec, spec.stage)
        return None if self._errors() > errors else output

    def _probe(self, spec: ModelSpec, model: Model) -> None:
        unusual = probes(self.test)
        # An outside program is slow to start, so they are tried apart only to place a failure.
        with self._step(f"{spec.name} on long, short and unfamiliar sentences"):
            try:
                self._inspect(spec.stage, _output(spec.stage, model, list(unusual.values())))
            except (Exception, SystemExit):
                errors = self._errors()
                for kind, sentence in unusual.items():
                    try:
                        self._inspect(spec.stage, _output(spec.stage, model, [sentence]))
                    except (Exception, SystemExit) as error:
                        self._find("error", f"given {kind}: {_explain(error)}")
                if self._errors() == errors:
                    raise

    def _inspect(self, stage: Stage, output: list[TokenList]) -> None:
        for level, text in faults(output, stage.writes, self.job.run_spec.scoring == "conll18"):
            self._find(level, text)

    def _save_and_load(self, spec: ModelSpec, stage: EpochStage) -> None:
        """Compare a learner with its saved copies, which is what the harness really uses."""
        assert spec.data
        store, train = self.job.store, read_files(spec.data.train)
        untouched = conllu.dumps(train)
        learner = stage.create(train, spec.context(store, self.device))
        learner.train_epoch(train, 1)
        if conllu.dumps(train) != untouched:
            raise HarnessError("training changed the sentences it was given. Change a copy.")
        before = _output(stage, learner, self.test)
        for method, write in {"save": learner.save, "export": learner.export}.items():
            folder = store.training(spec.key) / method
            folder.mkdir(parents=True)
            write(folder)
            loaded = stage.load(folder, spec.context(store, self.device))
            if change := difference(before, _output(stage, loaded, self.test)):
                raise HarnessError(
                    f"it predicts differently after {method} and load: {change}. Save all that "
                    "predict uses, vocabularies included, and turn dropout off to predict."
                )
        straight = float(learner.train_epoch(train, 2))
        loaded = stage.load(store.training(spec.key) / "save", spec.context(store, self.device))
        resumed = float(loaded.train_epoch(train, 2))
        if not math.isclose(straight, resumed, rel_tol=1e-4):
            self._find(
                "warning",
                f"a resumed run would differ: the loss of epoch 2 is {straight:.6g}, but "
                f"{resumed:.6g} after save and load. Save the optimizer too, and draw random "
                "numbers from the seed and the epoch alone.",
            )

    def _reload_elsewhere(self, outputs: dict[str, list[TokenList]]) -> None:
        # Jobs fix the hash seed, but `harness parse` and a user's own Python do not.
        os.environ["PYTHONHASHSEED"] = "1"
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as elsewhere:
            for name, output in outputs.items():
                again = elsewhere.submit(_stored_output, self.job, name, self.device).result()
                if change := difference(output, conllu.loads(again)):
                    self._find(
                        "error",
                        f"{name} predicts differently after a reload: {change}. Look for state "
                        "kept outside the model's folder, unseeded random numbers, and hash() or "
                        "the order of a set, which change from process to process.",
                    )
        os.environ["PYTHONHASHSEED"] = "0"

    @contextmanager
    def _step(self, step: str, fatal: bool = False) -> Iterator[None]:
        self.step, found = step, len(self.findings)
        self.listener.status(step)
        with self.dump.open("w") as dump:
            # Its watchdog is written in C, so even a stage that holds the GIL is stopped.
            faulthandler.dump_traceback_later(self.timeout, exit=True, file=dump)
            try:
                yield
            except (Exception, SystemExit) as error:
                text = _explain(error).removeprefix(f"{step}: ")
                if fatal:
                    raise HarnessError(text) from error
                self._find("error", text)
            finally:
                faulthandler.cancel_dump_traceback_later()
        if len(self.findings) == found:
            self._find("ok")

    def _find(self, level: Level, text: str = "") -> None:
        self.findings.append(Finding(level=level, step=self.step, text=text))
        self.listener.note(self.findings[-1].model_dump_json())

    def _errors(self) -> int:
        return sum(finding.level == "error" for finding in self.findings)


def authors_line(frames: Iterable[tuple[str, object, str]]) -> str:
    """Where the plug-in's own code stood, from (file, line, function) frames, innermost first."""
    ours, library = Path(__file__).parents[2], Path(sysconfig.get_path("stdlib"))
    outside = [
        (Path(file), line, function)
        for file, line, function in takewhile(lambda f: not Path(f[0]).is_relative_to(ours), frames)
        if Path(file).is_file()
        and ("site-packages" in file or not Path(file).is_relative_to(library))
    ]
    if not outside or "ud_systems" in outside[-1][0].parts:
        return ""
    # The harness called into the plug-in's folder. Deeper frames elsewhere are its libraries'.
    file, line, function = next(f for f in outside if f[0].is_relative_to(outside[-1][0].parent))
    return f", at line {line} of {file.name}, in {function}"


def _explain(error: BaseException) -> str:
    """A failure in one line, placed in the plug-in's code. The traceback goes to the log."""
    traceback.print_exception(error)
    root = error
    while isinstance(root, HarnessError) and root.__cause__:
        root = root.__cause__
    frames = reversed(traceback.extract_tb(root.__traceback__))
    place = authors_line((frame.filename, frame.lineno, frame.name) for frame in frames)
    if isinstance(root, HarnessError) or not place:
        return cause(error)
    return cause(error).replace(cause(root), f"{type(root).__name__}: {root}{place}")


def _output(stage: Stage, model: Model, gold: list[TokenList]) -> list[TokenList]:
    """A stage's prediction from gold input, so that no earlier stage's fault is laid on it."""
    if "text" in stage.reads:
        return annotate(stage, model, raw_text(gold), ())
    given = set(stage.reads) - set(stage.writes)
    return annotate(stage, model, [blank(sentence, given) for sentence in gold], given)


def _stored_output(job: Job, name: str, device: str) -> str:
    spec = job.specs[name]
    with active(spec.namespaces):
        model = spec.load(job.store, device)
        return conllu.dumps(_output(spec.stage, model, read_files([job.test])))
