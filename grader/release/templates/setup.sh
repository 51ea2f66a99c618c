#!/usr/bin/env bash
set -euo pipefail
source_dir=$(cd "$(dirname "$0")" && pwd)
root=$(dirname "$source_dir")

if [ ! -x "$root/venv/bin/python" ]; then
  # Student code runs as `nobody`, who must be able to read Python: so none under root's home.
  export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
  export UV_PYTHON_INSTALL_DIR="$root/python"
  if ! /usr/bin/python3 -c 'import ensurepip' 2>/dev/null; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y python3-venv
  fi
  # The image's own Python is too old, so it only installs uv, which finds or downloads $python.
  /usr/bin/python3 -m venv "$root/uv"
  "$root/uv/bin/pip" install uv
  "$root/uv/bin/uv" venv --no-project --seed --python "$python" "$root/venv"
fi
"$root/venv/bin/python" -m pip install "$source_dir/$wheel[class]"
# Student code cannot write bytecode, and a downloaded Python comes without any.
"$root/venv/bin/python" -m compileall -qq "$root/python" || true
XDG_CACHE_HOME="$root/cache" "$root/venv/bin/python" -P -c \
  'from grader.runner.interpreter import ensure_font_cache; ensure_font_cache()'
chmod 700 "$source_dir"
