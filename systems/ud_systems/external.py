"""Stages that run an outside program, written in any language, over files of CoNLL-U."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from glob import glob
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import IO, Annotated, Any, Self

import psutil
from conllu import TokenList
from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from harness.contract import Column, Context, FitStage, HarnessError, Model, Stage
from ud_treebanks import conllu
from ud_treebanks.files import blob_id

# Other stages fix their columns in the class. Here only the recipe knows them.
warnings.filterwarnings("ignore", 'Field name "(reads|writes)" in "(Pretrained|Command)"')

PLACEHOLDER = re.compile(r"\{(\{\w+\})\}|\{(\w+)\}")
SHARED_PLACEHOLDERS = ("model", "seed", "device", "python")
GUARD = "import os; os.read(0, 1); os.killpg(0, 9)"


def _no_shell(value: object) -> object:
    if isinstance(value, str):
        raise ValueError('there is no shell, so give a list such as ["parser", "--fast"]')
    return value


Arguments = Annotated[tuple[str, ...], BeforeValidator(_no_shell)]


class Pretrained(Stage):
    """An outside program that only predicts. It runs in the folder of its recipe."""

    model_config = ConfigDict(coerce_numbers_to_str=True)
    prediction_settings = ("predict", "timeout")

    reads: tuple[Column, ...] = ("form",)  # type: ignore[misc]
    writes: tuple[Column, ...] = ("head", "deprel")  # type: ignore[misc]
    #: Without {input} it reads standard input, and without {output} it writes standard output.
    predict: Arguments = Field(min_length=1)
    #: Paths or globs of further files that shape the model, beside those that the commands name.
    files: tuple[str, ...] = ()
    #: The seconds that one command may take.
    timeout: float = Field(default=86_400, gt=0)

    _folder: Path

    def model_post_init(self, context: Any) -> None:
        self._folder = context["folder"] if context else Path.cwd()

    @model_validator(mode="after")
    def _check_predict(self) -> Self:
        _check_placeholders("predict", self.predict, "input", "output")
        return self

    def arguments(self) -> tuple[str, ...]:
        """The arguments of all the stage's commands."""
        return self.predict

    def fingerprint(self) -> str:
        # Even the predict script counts, since the train script may import it.
        named = [part for word in self.arguments() for part in (word, word.partition("=")[2])]
        paths = [self._folder / name for name in named if _is_file(self._folder / name)]
        for pattern in self.files:
            paths += _matches(self._folder, pattern)
        return " ".join(_hash(path, path.stat().st_size, path.stat().st_mtime_ns) for path in paths)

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

    def run(self, command: list[str], stdin: Path | None, stdout: Path | None) -> None:
        """Run a command, copying what it prints to standard error, which is a job's log."""
        last_lines: deque[str] = deque(maxlen=5)
        with (
            Path(stdin or os.devnull).open("rb") as source,
            Path(stdout or os.devnull).open("wb") as sink,
            _process_group() as group,
        ):
            print("$", shlex.join(command), file=sys.stderr, flush=True)
            process = subprocess.Popen(
                command,
                cwd=self._folder,
                stdin=source,
                stdout=sink if stdout else subprocess.PIPE,
                stderr=subprocess.PIPE if stdout else subprocess.STDOUT,
                errors="replace",
                process_group=group,
            )
            pipe = process.stdout or process.stderr
            echo = Thread(target=_echo, args=(pipe, last_lines), daemon=True)
            echo.start()
            try:
                fault = _failure(process.wait(self.timeout))
            except subprocess.TimeoutExpired:
                fault = f"was stopped after {self.timeout:g} s; raise `timeout` if it needs longer"
            finally:
                _kill_tree(process)
        echo.join(2)
        if fault:
            said = "".join(f"\n    {line[:300]}" for line in last_lines)
            name = " ".join(Path(word).name for word in command[:2])
            raise HarnessError(f"`{name} ...` {fault}.{said and ' Its last output:'}{said}")


class Command(Pretrained, FitStage):
    """An outside program with a train and a predict command."""

    train: Arguments = Field(min_length=1)
    #: Further arguments of `train`, kept apart so that `quick` and `--set` can replace them.
    options: Arguments = ()

    @model_validator(mode="after")
    def _check_train(self) -> Self:
        _check_placeholders("train", self.train + self.options, "train", "dev")
        return self

    def arguments(self) -> tuple[str, ...]:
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
            self.run(self.command(template, context, model=folder, **paths), stdin, None)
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
        return self._annotate(conllu.dumps(sentences), "input.conllu")

    def _annotate(self, content: str, name: str) -> list[TokenList]:
        stage, named = self.stage, _placeholders(self.stage.predict)
        with TemporaryDirectory() as scratch:
            given, output = Path(scratch, name), Path(scratch, "output.conllu")
            given.write_bytes(content.encode())
            stage.run(
                stage.command(
                    stage.predict, self.context, model=self.folder, input=given, output=output
                ),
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


def _check_placeholders(setting: str, template: tuple[str, ...], *own: str) -> None:
    known = (*own, *SHARED_PLACEHOLDERS)
    if unknown := _placeholders(template) - {*known}:
        wrong, *choices = (f"{{{name}}}" for name in (min(unknown), *known))
        raise ValueError(
            f"{setting} has no placeholder {wrong}. The choices are {', '.join(choices)}; "
            f"for the text itself, write {{{wrong}}}"
        )


def _is_file(path: Path) -> bool:
    with suppress(OSError):  # An argument can be too long for a file name.
        return path.is_file()
    return False


def _matches(folder: Path, pattern: str) -> list[Path]:
    """The files that a path or glob names, with all that lie in the folders it names."""
    names = glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207 (it may be absolute)
    found = [folder / name for name in sorted(names)]
    paths = [path for top in found for path in [top, *sorted(top.rglob("*"))] if path.is_file()]
    if not paths:
        raise HarnessError(f"`files` names {pattern!r}, which matches no file in {folder}.")
    return [path for path in paths if "__pycache__" not in path.parts]


@cache
def _hash(path: Path, *version: int) -> str:
    return blob_id(path)


@contextmanager
def _process_group() -> Iterator[int]:
    """A new process group, which is killed when the block ends or this process dies."""
    guard = [sys.executable, "-I", "-S", "-c", GUARD]
    with subprocess.Popen(guard, stdin=subprocess.PIPE, process_group=0) as leader:
        yield leader.pid


def _kill_tree(process: subprocess.Popen[str]) -> None:
    """End a running program with its descendants, which may have left its process group."""
    if process.poll() is None:
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
        process.kill()
        process.wait()


def _echo(pipe: IO[str], last_lines: deque[str]) -> None:
    with pipe:
        for line in pipe:
            print(line, end="", file=sys.stderr, flush=True)
            if line.strip():
                last_lines.append(line.rstrip())


def _failure(status: int) -> str | None:
    if status < 0:
        return f"died of signal {-status} ({signal.strsignal(-status)})"
    return f"failed with exit status {status}" if status else None
