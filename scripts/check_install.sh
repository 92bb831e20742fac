#!/usr/bin/env bash
# Install from a built wheel and from a git URL, each outside the checkout, and use the result.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export SPEECHBOARD_CACHE=$work/cache

# A copy in which references lie about, as they will in an organiser's checkout.
git clone --quiet "$root" source
for folder in reference_data/test starting_kit/demo scoring_program/speechboard/kinds/asr{,/organiser/kit,/organiser/kit/baseline} .; do
    mkdir -p "source/$folder"
    echo secret > "source/$folder/planted.tsv"
done
"$root/.venv/bin/python" -m build --outdir dist source > build.log 2>&1 || { cat build.log; exit 1; }
{ tar -tf dist/*.tar.gz; python3 -m zipfile -l dist/*.whl; } > packed.txt
if grep planted packed.txt; then
    echo "A distribution holds a stray file." >&2
    exit 1
fi

for package in dist/*.whl "git+file://$root"; do
    python3 -m venv --clear venv
    venv/bin/python -m pip install --quiet "$package"
    venv/bin/speechboard demo --output demo > /dev/null
    venv/bin/speechboard bundle asr --unseal --output bundle.zip > /dev/null
    venv/bin/speechboard dry-run bundle.zip demo/example/test/submission --phase test --engine local --output worker > /dev/null
    cmp demo/scores.json worker/scores.json
    "$root/.venv/bin/speechboard" bundle asr --unseal --output from-checkout.zip > /dev/null 2>&1
    cmp bundle.zip from-checkout.zip
    venv/bin/speechboard bundle betrac-lightweight --ner-model none --output notes.zip > /dev/null
    echo "Works from $package"
done

# A kit installs by itself, without the other kind's libraries, and is then imported from another folder.
python3 -m zipfile -e bundle.zip bundle
python3 -m venv --clear venv
venv/bin/python -m pip install --quiet bundle/starting_kit/dev
venv/bin/python - <<'PYTHON'
import importlib.util

import speechboard

scorer = speechboard.Scorer("bundle/starting_kit/dev", reference="demo/example/dev/reference")
assert scorer.score("demo/example/dev/submission").files()["report.html"]
assert not importlib.util.find_spec("rouge_score") and not hasattr(speechboard, "rank")
PYTHON
echo "Works from a kit, which takes $(du -sm venv | cut -f1) MB with its libraries"
