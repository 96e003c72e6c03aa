import json

import pytest

from harness.workdir.query import Query
from ud_treebanks import conllu, demo

TASK = """
name = "contest"
release = "demo"
treebanks = ["demo_small", "./xx_mine"]
metrics = ["LAS", "UAS"]
{more}
[groups]
surprise = ["xx_mine"]
"""


class Contest:
    """An organiser's folder: a task of a demo treebank and one of their own, and its teams."""

    def __init__(self, lab):
        self.lab, self.store = lab, lab.store
        self.file, self.teams = lab.folder / "contest.toml", lab.folder / "teams"
        self.export = lab.folder / "export"
        self.gold = lab.folder / "xx_mine" / "test.conllu"
        self.gold.parent.mkdir()
        for split in ("train", "dev", "test"):
            conllu.write(self.gold.with_stem(split), demo.gold("demo_big", split)[:20])
        self.texts = {
            "demo_small": conllu.dumps(demo.gold("demo_small", "test")),
            "xx_mine": self.gold.read_text(),
        }
        self.define()

    def define(self, more=""):
        self.file.write_text(TASK.format(more=more))

    def submit(self, team, **texts):
        """Hand in the gold files, but for those given. None leaves one out."""
        folder = self.teams / team
        folder.mkdir(parents=True, exist_ok=True)
        for code, text in (self.texts | texts).items():
            if text is not None:
                (folder / f"{code}.conllu").write_bytes(text.encode(errors="surrogateescape"))
        return folder

    def edited(self, column, value, *places):
        """The first gold text of xx_mine, with a value at each (sentence, row)."""
        sentences = conllu.loads(self.texts["xx_mine"])
        for sentence, row in places or [(0, 0)]:
            sentences[sentence][row][column] = value
        return conllu.dumps(sentences)

    def run(self, *arguments, status=0):
        workdir = [] if "validate" in arguments else ["--workdir", self.lab.workdir]
        done = self.lab.command(*arguments, *workdir)
        assert done.exit_code == status, done.output
        return done

    def import_teams(self, *more, status=0):
        options = ["--task", self.file, "--teams", self.teams, "--input", "raw"]
        return self.run("import-runs", *options, *more, status=status)

    def tables(self, *arguments, status=0):
        return json.loads(self.run(*arguments, "--format", "json", status=status).stdout)

    def las(self):
        """By system, on xx_mine, where each must have just one result."""
        results = [result for result in self.store.select(Query()) if result.treebank == "xx_mine"]
        assert len({result.system for result in results}) == len(results)
        assert len({result.treebank_id for result in results}) == 1
        return {
            result.system: result.counts["LAS"].f1 if result.counts else 0 for result in results
        }


@pytest.fixture
def contest(lab):
    return Contest(lab)
