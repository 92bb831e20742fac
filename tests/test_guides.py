"""The commands in the guides' `sh` blocks, run as written on the example data."""

import os
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from support import LIGHT, NO_NER, ROOT, cli, files_in, read_json, unzipped, write, zipped


def run_commands(text, folder):
    """Run a text's blocks at a terminal, where every question is answered with yes."""
    blocks = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    assert blocks
    # The test's own environment already meets the requirements, so pip needs no index.
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "PIP_NO_INDEX": "1"}
    keyboard, terminal = os.openpty()
    with os.fdopen(keyboard, "wb", buffering=0) as typed, os.fdopen(terminal) as stdin:
        typed.write(b"y\n" * 10)
        command = ["bash", "-exc", "".join(blocks)]
        done = subprocess.run(command, cwd=folder, env=environment, stdin=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def run_blocks(guide, folder):
    run_commands(guide.read_text(encoding="utf-8"), folder)


def test_the_readme(real_wheels, tmp_path):
    run_blocks(ROOT / "README.md", tmp_path)
    assert read_json(tmp_path / "results/scores.json")["coverage"] == 1


def test_the_organisers_guide(real_wheels, examples, tmp_path, site, monkeypatch):
    example = examples["asr"]
    write(tmp_path / "corpus", files_in(example / "corpus"))
    for phase in ("dev", "test"):
        write(tmp_path / f"baseline-{phase}", files_in(example / phase / "submission/multilingual-general"))
    guide = (ROOT / "docs/organisers.md").read_text(encoding="utf-8")
    preparing, launching, closing = re.split(r"## \d\. (?:Bundle and rehearse|Fetch the uploads)", guide)
    run_commands(preparing, tmp_path)

    site.now = datetime(2025, 10, 1, tzinfo=UTC)
    monkeypatch.setenv("SITE", site.url)
    run_commands(launching, tmp_path)
    [trial] = site.uploads.values()
    assert trial.on_board and site.competitions[1].fields["published"]

    address, files = f"{site.url}/competitions/1/", files_in(example / "test/submission")
    site.open_phase(address, "Test")
    entry = site.submit(address, "Test", "alpha", zipped(tmp_path / "run.zip", files))
    site.now += timedelta(days=30)
    write(tmp_path / "winner/rerun", files)
    write(tmp_path, {"winner/model/model.bin": "weights" * 200_000})
    write(tmp_path, {"teams.yaml": re.search(r"```yaml\n(teams:.*?)```", guide, re.DOTALL)[1]})
    monkeypatch.setenv("COMPETITION", address)
    run_commands(closing.replace("downloads/41_", f"downloads/{entry.id}_"), tmp_path)
    assert read_json(tmp_path / "standings/standings.json")["counted_ids"] == [entry.id]
    assert 0 < float(entry.scores[0]["score"]) < 1
    assert "Team Alpha" in site.competitions[1].pages[-1]["content"]


@pytest.mark.parametrize("name", ["asr", LIGHT])
def test_a_kits_readme(examples, tmp_path, name):
    references = [f"--reference=dev={examples[name] / 'dev/reference'}"]
    cli("bundle", name, *references, "--output", tmp_path / "b.zip", *NO_NER * (name != "asr")).ok()
    kit = write(tmp_path, unzipped(tmp_path / "b.zip")) / "starting_kit/dev"
    write(kit / "corpus", files_in(examples[name] / "corpus"))
    run_blocks(kit / "README.md", kit)
    assert read_json(kit / "results/scores.json")["coverage"] == 1
    cli("dry-run", tmp_path / "b.zip", kit / "submission.zip", "--engine", "local").ok()


def test_links_between_the_docs_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([^:#)]+)[#)]", page.read_text())]
    assert links and [link for page, link in links if not (page.parent / link).exists()] == []


def test_links_to_a_section_find_its_heading():
    broken = []
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md")]:
        for file, section in re.findall(r"\]\(([^:#)]*)#([^)]+)\)", page.read_text(encoding="utf-8")):
            target = (page.parent / file if file else page).read_text(encoding="utf-8")
            headings = re.findall(r"^#+ (.+)", target.lower(), re.MULTILINE)
            if section not in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]:
                broken.append((page.name, file, section))
    assert broken == []
