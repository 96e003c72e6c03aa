"""An unsplit corpus: one CoNLL-U file, or a folder or archive of them from an annotation tool."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from conllu.models import TokenList

from ud_treebanks import archives, conllu, discovery
from ud_treebanks.errors import DataError
from ud_treebanks.sentences import check_limits
from ud_treebanks.tags import without_stray_spaces


@contextmanager
def corpus_files(path: Path) -> Iterator[dict[str, Path]]:
    """The corpus's files in order, by the names that messages use, for the time of the block."""
    if path.is_dir():
        yield _files_under(path, path)
    elif archives.stem(path):
        with TemporaryDirectory() as scratch:
            archives.unpack(path, Path(scratch, "content"), str(path))
            yield _files_under(Path(scratch, "content"), path)
    else:
        yield {str(path): path}


def _files_under(folder: Path, given: Path) -> dict[str, Path]:
    paths = discovery.conllu_files(folder)
    if not paths:
        raise DataError(f"{given} holds no .conllu file")
    if discovery.are_splits(paths):
        raise DataError(
            f"{given} is split already, to judge by its files' names; give --treebank the "
            "folder, unpacked, that holds the test file"
        )
    return {str(given / path.relative_to(folder)): path for path in paths}


def read_corpus(path: Path) -> list[TokenList]:
    """All its sentences. They are checked here, where an error can name the user's file."""
    sentences = []
    with corpus_files(path) as files:
        for name, file in files.items():
            part = conllu.read(file, name, limited=True)
            check_limits(part, name)
            for sentence in part:
                without_stray_spaces(sentence)
            sentences += part
    if not sentences:
        raise DataError(f"{path} is empty")
    return sentences
