"""The page of `audit` in a real browser."""

import shutil

import pytest

from harness.inference.auditing import Disagreement
from harness.reporting.findings import present
from harness.workdir.run import RunSpec
from ud_treebanks import conllu

api = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
MARKUP = "</script><b>x</b>"


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_a_phone_shows_the_word_in_both_trees_and_text_stays_text():
    rows = [f"{number}\tword\t_\tX\t_\t_\t{number - 1}\tdep\t_\t_" for number in range(1, 20)]
    rows += [f"20\t{MARKUP}\t_\tX\t_\t_\t1\t{MARKUP}\t_\t_", "21\tgap" + "\t_" * 8]
    [sentence] = conllu.loads("\n".join([f"# sent_id = {MARKUP}", *rows, "\n"]), "<b>.conllu")
    run = RunSpec(system=MARKUP, release="2.2", treebank=MARKUP, folds=3)
    html = present([Disagreement(sentence, sentence[19], 19, "obj", 4.2)], run, "html", None)

    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.set_content(html)
        caption = page.locator("figcaption").inner_text()
        assert f"{MARKUP} (20) is {MARKUP} of word (1). Suggested: obj of word (19)." in caption
        assert f"<b>.conllu line 21, sent_id {MARKUP}, score 4.20" in caption
        assert page.locator("b").count() == 0
        assert page.locator(".focus .deprel").all_text_contents() == [MARKUP, "obj"]
        assert page.locator(".arc").count() == 2 * 20  # The last word has no head.
        word = page.locator(".focus rect").first.bounding_box()
        assert 0 <= word["x"] <= 390 - word["width"]
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
