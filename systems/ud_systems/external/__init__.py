"""Stages that run an outside program, written in any language, over files of CoNLL-U."""

import os
import re
import shutil
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from glob import glob
from itertools import pairwise, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Self

from conllu import TokenList
from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from harness.contract import (
    CONFIDENCES,
    Column,
    Confidence,
    Context,
    FitStage,
    HarnessError,
    Later,
    Model,
    Stage,
)
from ud_systems.external.processes import run_program, short
from ud_systems.external.restoring import inside, restored, stamps
from ud_treebanks import conllu
from ud_treebanks.files import blob_id, remove

# Other stages fix their columns in the class. Here only the recipe knows them.
warnings.filterwarnings(
    "ignore", 'Field name "(reads|writes|confidences)" in "(Pretrained|Command)"'
)

PLACEHOLDER = re.compile(r"\{(\{\w+\})\}|\{(\w+)\}")
#: A folder that is called so, or whose flag is, may be one that the command writes in.
OUTPUT = re.compile(
    r"(?i)(?<![a-z])(log|out|output|cache|te?mp|save|checkpoint|ckpt|run|result|work)s?(dir)?(?![a-z])"
)
#: With such a flag, or just this name, it certainly is.
SCRATCH = re.compile(r"(?i)^--?(log|cache|te?mp)s?[-_]?(dir)?[ =]|(^| )(\./)?(log|te?mp)s?/?$")
SHARED_PLACEHOLDERS = ("model", "seed", "device", "python")


def _no_shell(value: object) -> object:
    if isinstance(value, str):
        raise ValueError('there is no shell, so give a list such as ["parser", "--fast"]')
    return value


Arguments = Annotated[tuple[str, ...], BeforeValidator(_no_shell)]


class Pretrained(Stage):
    """An outside program that only predicts. It runs in the folder of its recipe."""

    model_config = ConfigDict(coerce_numbers_to_str=True)
    prediction_settings = ("predict", "timeout")
    path_settings = ("train", "options", "predict", "files")

    reads: tuple[Column, ...] = ("form",)  # type: ignore[misc]
    writes: tuple[Column, ...] = ("head", "deprel")  # type: ignore[misc]
    #: Those that a recipe lists in `writes`. The program gives them in MISC, as `parse` does.
    confidences: Later[tuple[Confidence, ...]] = ()  # type: ignore[misc]
    #: Without {input} it reads standard input, and without {output} it writes standard output.
    predict: Arguments = Field(min_length=1)
    #: Paths or globs of further files that shape the model, beside those that the commands name.
    files: tuple[str, ...] = ()
    #: The seconds that one command may take.
    timeout: float = Field(default=86_400, gt=0)

    _folder: Path
    #: What the recipe lists under `outputs`.
    _outputs: tuple[Path, ...]

    def model_post_init(self, context: Any) -> None:
        context = context or {}
        self._folder = context.get("folder", Path.cwd())
        self._outputs = context.get("outputs", ())
        # Once a run has its keys, its commands may fill their folders.
        if not context.get("keyed"):
            self._check_folders()

    def _check_folders(self) -> None:
        """Refuse to guess whether a folder such as `checkpoints` is read or written."""
        for path, argument in self._named_with_flags():
            if not path.is_dir() or not OUTPUT.search(argument) or SCRATCH.search(argument):
                continue
            listed = any(file.is_relative_to(path) for file in self._listed())
            if not listed and any(path.iterdir()):
                raise HarnessError(
                    f"it is not clear whether the commands read {path} or write in it. List it in "
                    "the stage's table: under `files` if they read it, or else under `outputs`."
                )

    @model_validator(mode="before")
    @classmethod
    def _take_confidences(cls, values: dict[str, Any]) -> dict[str, Any]:
        listed = values.get("writes")
        if not isinstance(listed, tuple | list) or all(name not in listed for name in CONFIDENCES):
            return values
        columns = [name for name in listed if name not in CONFIDENCES]
        return values | {"writes": columns, "confidences": [n for n in CONFIDENCES if n in listed]}

    @model_validator(mode="after")
    def _check_predict(self) -> Self:
        _check_placeholders("predict", self.predict, "input", "output")
        return self

    def command_arguments(self) -> tuple[str, ...]:
        return self.predict

    def fingerprint(self) -> str:
        # Even the predict script counts, since the train script may import it.
        paths = [*filter(Path.is_file, self._named(self.command_arguments())), *self._listed()]
        return " ".join(_hash(path, path.stat().st_size, path.stat().st_ctime_ns) for path in paths)

    def code_files(self) -> list[Path]:
        places = [".", *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
        modules = [
            Path(os.path.normpath(self._folder / place / (name.partition(".")[0] + ending)))
            for flag, name in pairwise(self.command_arguments())
            for place, ending in product(places, ("", ".py"))
            if flag == "-m"
        ]
        inputs = [
            path
            for path, argument in self._named_with_flags()
            if path.is_file() or not OUTPUT.search(argument)
        ]
        return [*inputs, *filter(Path.exists, modules), *self._listed()]

    def _named_with_flags(self) -> Iterator[tuple[Path, str]]:
        """Each path that the commands name, with its argument after any flag, as in "-o out"."""
        for before, word in pairwise(["", *self.command_arguments()]):
            is_flag = before.startswith("-") and not word.startswith("-")
            argument = f"{before} {word}" if is_flag else word
            for path in self._named([word]):
                yield path, argument

    def _named(self, words: Iterable[str]) -> list[Path]:
        """The files that arguments name, and the folders, unless they are such as "." or /tmp."""
        found = []
        for name in (part for word in words for part in (word, word.partition("=")[2])):
            path = Path(os.path.normpath(self._folder / name))
            near = path.is_relative_to(self._folder) or not Path(name).is_absolute()
            folder = near and not self._folder.is_relative_to(path)
            with suppress(OSError):  # An argument can be too long for a file name.
                found += [path] if path.is_file() or (folder and path.is_dir()) else []
        return [path for path in found if not any(map(path.is_relative_to, self._outputs))]

    def _listed(self) -> list[Path]:
        return [path for pattern in self.files for path in _matches(self._folder, pattern)]

    def load(self, folder: Path, context: Context) -> Model:
        return Program(self, folder, context)

    def command(self, template: tuple[str, ...], context: Context, **paths: Path) -> list[str]:
        """A command with its placeholders filled. Its program is known to exist."""
        values = {name: str(path.absolute()) for name, path in paths.items()}
        values |= {"seed": str(context.seed), "device": context.device, "python": sys.executable}
        command = [PLACEHOLDER.sub(lambda m: m[1] or values[m[2]], word) for word in template]
        program = command[0]
        if "/" not in program and not shutil.which(program):
            raise HarnessError(
                f"the program {program!r} is not on PATH. For one beside the recipe, write ./NAME."
            )
        if "/" in program and "{model}" not in template[0]:
            path = self._folder / program
            if not shutil.which(path):
                raise HarnessError(f"{path} is {'not executable' if path.exists() else 'missing'}.")
        return command

    def run(
        self,
        command: list[str],
        context: Context,
        stdin: Path | None,
        stdout: Path | None,
        undo: Callable[[], object] = lambda: None,
    ) -> None:
        """Run a command on the code that the run began with: in place, unless that has changed."""
        code = self._code_of(command, context)
        if (before := stamps(code)) is not None:
            try:
                run_program(command, self._folder, stdin, stdout, self.timeout)
            except HarnessError:
                if stamps(code) == before:
                    raise
            if stamps(code) == before:
                return
            undo()
        context.warn(
            f"a file of `{short(command)}` has changed since this run began, so the command runs "
            "in a copy of its folder as that was. If it changes the file itself, have it write "
            "only under {model}."
        )
        with restored(code, self._folder) as root:
            moved = [
                str(inside(root, Path(word))) if Path(word) in code else word for word in command
            ]
            run_program(moved, inside(root, self._folder), stdin, stdout, self.timeout)

    def _code_of(self, command: list[str], context: Context) -> dict[Path, bytes]:
        """Editing the predict script must not cost the training that is under way."""
        others = {*self._named(self.command_arguments())} - {*self._named(command), *self._listed()}
        text = b"".join(source for path, source in context.code.items() if path not in others)
        return {
            path: source
            for path, source in context.code.items()
            if path not in others or os.fsencode(path.stem) in text
        }


class Command(Pretrained, FitStage):
    """An outside program with a train and a predict command."""

    train: Arguments = Field(min_length=1)
    #: Further arguments of `train`, kept apart so that `quick` and `--set` can replace them.
    options: Arguments = ()
    # Repeated, since pydantic would take the type from `FitStage`, where it is no `Later`.
    confidences: Later[tuple[Confidence, ...]] = ()  # type: ignore[misc]

    @model_validator(mode="after")
    def _check_train(self) -> Self:
        _check_placeholders("train", self.train + self.options, "train", "dev")
        return self

    def command_arguments(self) -> tuple[str, ...]:
        return self.train + self.options + self.predict

    def fit(
        self, train: list[TokenList], dev: list[TokenList], folder: Path, context: Context
    ) -> None:
        # A misspelt predict program must not wait for the end of training to show.
        self.command(self.predict[:1], context, model=folder, input=folder, output=folder)
        with TemporaryDirectory() as scratch:
            paths = {split: Path(scratch, f"{split}.conllu") for split in ("train", "dev")}
            conllu.write(paths["train"], train)
            conllu.write(paths["dev"], dev)
            template = self.train + self.options
            stdin = None if "train" in _placeholders(template) else paths["train"]
            command = self.command(template, context, model=folder, **paths)
            self.run(command, context, stdin, None, lambda: [*map(remove, folder.iterdir())])
        if not any(folder.iterdir()):
            raise HarnessError(
                "the train command wrote nothing into the folder {model}, and only that is kept."
            )


class Program(Model):
    def __init__(self, stage: Pretrained, folder: Path, context: Context) -> None:
        self.stage, self.folder, self.context = stage, folder, context

    def tokenize(self, text: str) -> list[TokenList]:
        return self._annotate(text, "input.txt")

    def predict(self, sentences: list[TokenList]) -> list[TokenList]:
        predicted = self._annotate(conllu.dumps(sentences), "input.conllu")
        for key in self.stage.confidences:
            mark = re.compile(rf"(?:^|\|){CONFIDENCES[key]}=([^|]+)")
            for token in (token for sentence in predicted for token in sentence):
                if found := mark.search(token["misc"]):
                    token[key] = float(found[1])
        return predicted

    def _annotate(self, content: str, name: str) -> list[TokenList]:
        stage, named = self.stage, _placeholders(self.stage.predict)
        with TemporaryDirectory() as scratch:
            given, output = Path(scratch, name), Path(scratch, "output.conllu")
            given.write_bytes(content.encode())
            stage.run(
                stage.command(
                    stage.predict, self.context, model=self.folder, input=given, output=output
                ),
                self.context,
                stdin=None if "input" in named else given,
                stdout=None if "output" in named else output,
            )
            if not output.is_file():
                raise HarnessError(
                    "the predict command did not write the file {output}. If it prints its "
                    "result, leave {output} out: there is no shell to redirect it."
                )
            return conllu.read(output, "the predict command's output")


def _placeholders(template: tuple[str, ...]) -> set[str]:
    return {match[2] for word in template for match in PLACEHOLDER.finditer(word) if match[2]}


def _check_placeholders(setting: str, template: tuple[str, ...], *specific: str) -> None:
    known = (*specific, *SHARED_PLACEHOLDERS)
    if unknown := _placeholders(template) - {*known}:
        wrong, *choices = (f"{{{name}}}" for name in (min(unknown), *known))
        raise ValueError(
            f"{setting} has no placeholder {wrong}. The choices are {', '.join(choices)}; "
            f"for the text itself, write {{{wrong}}}"
        )


def _matches(folder: Path, pattern: str) -> list[Path]:
    """The files that a path or glob names, with all that lie in the folders it names."""
    names = glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207 (it may be absolute)
    found = [Path(os.path.normpath(folder / name)) for name in sorted(names)]
    paths = [path for top in found for path in [top, *sorted(top.rglob("*"))] if path.is_file()]
    if not paths:
        raise HarnessError(f"`files` names {pattern!r}, which matches no file in {folder}.")
    return [path for path in paths if "__pycache__" not in path.parts]


@cache
def _hash(path: Path, *version: int) -> str:
    return blob_id(path)
