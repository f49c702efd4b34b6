import re
import shlex

from authoring import EXAMPLES, ROOT, run

GUIDE = (ROOT / "docs" / "authors.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r'(?ms)^```(\w+)(?: title="(.*?)")? ?(\w*)\n(.*?)^```', GUIDE)


def test_following_the_guide_gives_a_sound_assignment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "words").mkdir()
    for language, file, part, code in BLOCKS:
        if language == "sh":
            for command in code.splitlines():
                outcome = run(*shlex.split(command)[1:])
                assert outcome.exit_code == 0, outcome.output
        elif part != "excerpt":
            with open(file, "a" if part == "continued" else "w", encoding="utf-8") as written:
                written.write(code)
    assert (tmp_path / "words-kit.zip").is_file()
    assert "300 words" in run("words/solution.py", "-a", "words").output


def test_the_guide_shows_the_examples_as_they_are():
    for _, file, part, code in BLOCKS:
        if file and part != "continued":
            assert code in (EXAMPLES / file).read_text(encoding="utf-8")
