#!/bin/sh
# Install wheels or git URLs outside the checkout, one after another, and use each read-only and with no network:
#   check_install.sh PYTHON SOURCE...
# Linux only: the commands run in a network namespace of their own, which has nothing but loopback.
set -eu
python=$1 scripts=$(cd "$(dirname "$0")" && pwd)
shift
folder=$(mktemp -d)
trap 'chmod -R u+w "$folder"; rm -rf "$folder"' EXIT
unset MOML_LITE_DATA PYTHONPATH

for source; do
  "$python" "$scripts/install.py" "$folder/venv" --quiet "$source"
  chmod -R a-w "$folder/venv"
  (
    cd "$(mktemp -d -p "$folder")"
    cp "$scripts/../data/samples/01_01.bvh" .
    "$folder/venv/bin/python" -c 'import nbformat.v4 as v4; print(v4.writes(v4.new_notebook(cells=[
      v4.new_markdown_cell("$x^2$"), v4.new_code_cell("import moml_lite as ml; ml.show(ml.sample())")])))' >small.ipynb
    PATH=$folder/venv/bin:$PATH unshare --map-root-user --net sh -eux -c '
      ip link set lo up
      moml-lite lessons copied --student
      moml-lite run 00 copied/01_streaming_motion.ipynb
      moml-lite kit kit --lessons small.ipynb
      moml-lite predict 01_01.bvh
    '
    [ "$(ls copied)" = "$(ls "$scripts/../notebooks" | grep '\.ipynb$')" ]
    grep -q '<iframe' build/00_tour.html
    grep -q 'Plotly.newPlot' build/01_streaming_motion.html
    grep -q '<iframe' kit/slides/small.html
    [ "$(ls kit/assignments/student)" = "$(ls "$scripts/../assignments" | grep '\.ipynb$')" ]
    # Root can write whatever the permissions say, so look as well.
    written=$(find "$folder/venv" -type f -newer 01_01.bvh ! -name '*.pyc')
    [ -z "$written" ] || { echo "These were written inside the install: $written" >&2; exit 1; }
  )
  echo "$source works read-only and offline."
  chmod -R u+w "$folder/venv"
  "$folder/venv/bin/python" -m pip uninstall --quiet --yes moml-lite
done
