#!/usr/bin/env bash
# Installs the last commit in three ways, outside the checkout. Runs each one's demo, and each wheel's Python library.
# usage: installs.sh TOOLS_FOLDER [NEW_FOLDER]      (the installs are kept in NEW_FOLDER, if it is given)
set -euo pipefail
repository="$(cd "$(dirname "$0")/.." && pwd)"
tools="$(cd "$1" && pwd)"
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
mkdir "${2:-$scratch/installs}"
cd "${2:-$scratch/installs}"

# Packaging is what is checked, so the three share a build folder, which starts with the checkout's compiled
# dependencies. Our own crates are compiled again each time, without the optimiser.
export CARGO_TARGET_DIR="$scratch/target" RUSTC_WORKSPACE_WRAPPER="$scratch/unoptimised"
mkdir "$CARGO_TARGET_DIR"
[ ! -d "$repository/target/release" ] || cp -a "$repository/target/release" "$CARGO_TARGET_DIR/"
printf '#!/bin/sh\nexec "$@" -C opt-level=0 -C debug-assertions=off -C codegen-units=16\n' >"$RUSTC_WORKSPACE_WRAPPER"
chmod +x "$RUSTC_WORKSPACE_WRAPPER"

git clone --quiet "$repository" "$scratch/clone"
cargo install --quiet --locked --git "file://$scratch/clone" --root cargo
(cd "$scratch/clone" && "$tools/python/bin/maturin" build --quiet --release --out ../wheels)
"$tools/python3.8/bin/python" -m venv wheel
wheel/bin/pip install --quiet --no-index "$scratch"/wheels/llm_goodput-*.whl
python3 -m venv pip
pip/bin/pip install --quiet "llm-goodput[pandas] @ git+file://localhost$scratch/clone"
pip/bin/pip install --quiet --no-index --target folder "$scratch"/wheels/llm_goodput-*.whl
rm -rf "$scratch/clone"

for way in cargo wheel pip; do
  "$way/bin/goodput" --version
  "$way/bin/goodput" demo --out "demo-$way" >"$way.txt" 2>"$way.log" || { cat "$way.log" >&2; exit 1; }
  sed '/^$/q' "$way.txt" | grep simulated
  test -s "demo-$way/report.html"
done

# No environment is activated, and the `goodput` on the path is not ours.
mkdir decoy
ln -s /bin/false decoy/goodput
cat >use.py <<'PYTHON'
import pathlib, sys
import llm_goodput as gp

with gp.serve() as server:
    result = gp.run(server.url, requests=4, warmup=0, output_tokens=4, progress=False)
assert result.to_dict()["tasks"]["completed"] == 4
assert pathlib.Path(gp.__file__).with_name("py.typed").exists()
try:
    assert len(result.requests()) == 4
except ImportError as error:
    assert sys.argv[1] == "without-pandas" and "pip install pandas" in str(error), error
print(f"Python {sys.version.split()[0]} ran a load with {gp.__file__}")
PYTHON
unset GOODPUT_BINARY PYTHONPATH
export PATH="$PWD/decoy:$PATH"
wheel/bin/python use.py without-pandas
pip/bin/python use.py with-pandas
PYTHONPATH=folder python3 use.py without-pandas
