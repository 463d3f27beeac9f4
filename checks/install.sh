#!/usr/bin/env bash
# Installs what the end-to-end checks need into one folder: Python tools, llama.cpp and a small model.
# usage: install.sh FOLDER
set -euo pipefail
here="$(cd "$(dirname "$0")" && pwd)"
mkdir -p "$1"
cd "$1"

[ -x python/bin/pip ] || python3 -m venv python
python/bin/pip install --quiet --requirement "$here/requirements.txt"

if [ ! -x llama/bin/llama-server ]; then
  command -v micromamba >/dev/null || { echo "Install micromamba, which fetches llama.cpp from conda-forge." >&2; exit 1; }
  micromamba create --yes --quiet --prefix "$PWD/llama" --channel conda-forge 'llama.cpp=9222=cpu*'
fi

if [ ! -f smollm2-Q8_0.gguf ]; then
  python/bin/python "$here/make_gguf.py" HuggingFaceTB/SmolLM2-135M-Instruct smollm2-F16.gguf
  llama/bin/llama-quantize smollm2-F16.gguf partial.gguf Q8_0 >quantize.log 2>&1 || { cat quantize.log >&2; exit 1; }
  mv partial.gguf smollm2-Q8_0.gguf
fi
