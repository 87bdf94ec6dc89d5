#!/usr/bin/env bash
# Builds the wheel, and uses it in a new environment outside the checkout.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
# A version manager chooses the Python by the folder, so the environment is made from here.
"${PYTHON:-python3}" -m venv "$folder/env"
cd "$folder"

rm -rf "$checkout/build/lib" # setuptools would pack what an earlier build left there.
env/bin/pip wheel --quiet --no-deps --wheel-dir . "$checkout"
env/bin/pip install --quiet keras_pcgan-*.whl

pcgan() { env/bin/pcgan "$@" 2>>errors || { cat errors; exit 1; }; }
printf 'x,y,facies\n10,20,255\n200,100,0\n' >wells.csv
pcgan sample --model subsurface --points wells.csv --grid 250,250 --count 4
pcgan train --dataset channels --width 0.25 --image_size 32 --max_steps 2 --run_dir "mon modèle"
pcgan export --model "mon modèle" --export_dir "mon export"
pcgan sample --model "mon modèle" --count 2 --out_dir "mes résultats"
pcgan evaluate --model "mon modèle" --count 8

ls out/report.html "mon export/1/saved_model.pb" "mes résultats/samples.npy"
if [ -s errors ]; then
  echo "The commands should be quiet, but wrote:" && cat errors && exit 1
fi
