#!/bin/sh
# The whole experiment. Every step resumes, so after an interruption run it again.
#
#   sh eval/results/tuning/run.sh WORK_DIR [REAL_DATA]
set -eu
here=$(dirname "$0")
work=$1
town="--data $work/town --tasks cvusa/g2s"
tuned_on=distance_to_camera,roof_form,building_connection
views="--depth builtin --refiner none --set marks=false --set map_labels=true --set wall_colours=paint"
asking="--baseline none --set max_tokens=64 --set tiling=off $views"
untuned=HuggingFaceTB/SmolVLM-256M-Instruct

imagine town --out "$work/town" --subset cvusa --split tune --scenes 100 --rounds 8
imagine town --out "$work/town" --subset cvusa --split test --scenes 132 --rounds 2

for arm in plain depth-bev depth-bev+wrong-scene notes; do
    imagine traces $town --categories $tuned_on --strategy $arm --show-working $views --out "$work/traces/$arm"
    imagine tune sft --traces "$work/traces/$arm" --recipe "$here/recipe.toml" --out "$work/models/$arm"
    imagine run $town --model "$work/models/$arm" --strategy $arm $asking --out "$work/test/$arm"
    if [ $# -gt 1 ]; then
        imagine run --data "$2" --tasks g2s --model "$work/models/$arm" --strategy $arm $asking --out "$work/real/$arm"
    fi
done
imagine run $town --categories $tuned_on --model $untuned --strategy plain,depth-bev $asking --out "$work/test/untuned"
imagine run $town --categories $tuned_on --model "$work/models/plain" --strategy blind $asking --out "$work/test/blind"

# Two more tunings: plain with no measurements to imitate, and the map with no labels.
beside() {
    name=$1 arm=$2 working=$3
    shift 3
    imagine traces $town --categories $tuned_on --strategy $arm $working $views "$@" --out "$work/traces/$name"
    imagine tune sft --traces "$work/traces/$name" --recipe "$here/recipe.toml" --out "$work/models/$name"
    imagine run $town --categories $tuned_on --model "$work/models/$name" --strategy $arm $asking "$@" \
        --out "$work/test/$name"
}
beside letters plain ""
beside unlabelled depth-bev --show-working --set map_labels=false

python "$here/tables.py" "$work" --out "$work/results"
