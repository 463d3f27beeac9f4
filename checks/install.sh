#!/usr/bin/env bash
# Installs what the end-to-end checks need into one folder: Python tools, Python 3.8, JetStream, Kubernetes, llama.cpp
# and a small model. Chromium, LibreOffice and Prometheus come from Debian, unless they are on the path.
# usage: install.sh FOLDER
set -euo pipefail
here="$(cd "$(dirname "$0")" && pwd)"
mkdir -p "$1"
cd "$1"

[ -x python/bin/pip ] || python3 -m venv python
python/bin/pip install --quiet --requirement "$here/requirements.txt"

if ! command -v chromium >/dev/null || ! command -v soffice >/dev/null || ! command -v prometheus >/dev/null; then
  as_root=$([ "$(id -u)" = 0 ] || echo sudo)
  $as_root apt-get update --quiet >apt.log
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --no-install-recommends \
    chromium libreoffice-calc-nogui fonts-dejavu-core prometheus >>apt.log
fi

if [ ! -f jetstream/installed ]; then
  python/bin/uv venv --quiet --clear --python python/bin/python jetstream
  python/bin/uv pip install --quiet --python jetstream google-jetstream==0.2.2 jax==0.10.2 tensorflow==2.22.0
  touch jetstream/installed
fi

if [ ! -x llama/bin/llama-server ]; then
  command -v micromamba >/dev/null || { echo "Install micromamba, which fetches llama.cpp from conda-forge." >&2; exit 1; }
  micromamba create --yes --quiet --prefix "$PWD/llama" --channel conda-forge 'llama.cpp=9222=cpu*'
fi

if [ ! -x kubernetes/bin/kubectl ]; then
  micromamba create --yes --quiet --prefix "$PWD/kubernetes" --channel conda-forge \
    kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd openssl
fi

# The oldest Python that the wheel supports.
[ -x python3.8/bin/python ] || micromamba create --yes --quiet --prefix "$PWD/python3.8" --channel conda-forge python=3.8

# usage: quantise NAME [FLAGS...]
quantise() {
  [ ! -f "smollm2-$1.gguf" ] || return 0
  [ -f smollm2-F16.gguf ] || { python/bin/python "$here/make_gguf.py" HuggingFaceTB/SmolLM2-135M-Instruct partial.gguf; mv partial.gguf smollm2-F16.gguf; }
  llama/bin/llama-quantize "${@:2}" smollm2-F16.gguf partial.gguf Q8_0 >quantize.log 2>&1 || { cat quantize.log >&2; exit 1; }
  mv partial.gguf "smollm2-$1.gguf"
}
quantise Q8_0
# One kind of layer in under two bits ruins the answers, and leaves the speed.
quantise ternary --tensor-type ffn_down=tq1_0
