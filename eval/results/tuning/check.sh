#!/bin/sh
# Asks the two published adapters the headline's questions again, and compares them. Nothing is trained.
#
#   sh eval/results/tuning/check.sh [QUESTIONS]
#
# The default is all of them. The first 100 take a quarter of the time.
set -eu
here=$(dirname "$0")
PATH=$here/../../../.venv/bin:$PATH
for arm in plain depth-bev; do
    imagine run --data town --tasks cvusa/g2s --categories distance_to_camera,roof_form,building_connection \
        --set town_rounds=2 --limit "${1:-NQ}" --set max_tokens=64 \
        --model "$here/$arm" --strategy $arm --baseline none --out "runs/headline/$arm"
done
imagine compare runs/headline/plain runs/headline/depth-bev
