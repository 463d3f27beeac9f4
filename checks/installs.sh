#!/usr/bin/env bash
# Installs the last commit in three ways, outside the checkout, and runs each one's demo.
# usage: installs.sh TOOLS_FOLDER
set -euo pipefail
repository="$(cd "$(dirname "$0")/.." && pwd)"
tools="$(cd "$1" && pwd)"
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
# Packaging is what is checked, so the three share one build folder and skip the optimiser.
export CARGO_TARGET_DIR="$tools/install-target" CARGO_PROFILE_RELEASE_OPT_LEVEL=0

git clone --quiet "$repository" clone
cargo install --quiet --locked --git "file://$scratch/clone" --root cargo
(cd clone && "$tools/python/bin/maturin" build --quiet --release --out ../wheels)
python3 -m venv wheel
wheel/bin/pip install --quiet --no-index wheels/llm_goodput-*.whl
python3 -m venv pip
pip/bin/pip install --quiet "git+file://$scratch/clone"
rm -rf clone

for way in cargo wheel pip; do
  "$way/bin/goodput" --version
  "$way/bin/goodput" demo --out "demo-$way" >"$way.txt" 2>"$way.log" || { cat "$way.log" >&2; exit 1; }
  head -n 1 "$way.txt" | grep simulated
  test -s "demo-$way/report.html"
done
