#!/bin/sh
# The whole experiment. Every step resumes, so after an interruption run it again.
#
#   sh eval/results/tuning/run.sh WORK_DIR [REAL_DATA]
set -eu
here=$(dirname "$0")
work=$1 real=${2:-}
town="--data $work/town --tasks cvusa/g2s"
tuned_on="--categories distance_to_camera,roof_form,building_connection"
views="--depth builtin --refiner none --set marks=false --set map_labels=true --set wall_colours=paint"

# tune NAME STRATEGY [FLAG...]
tune() {
    name=$1 strategy=$2
    shift 2
    imagine traces $town $tuned_on --strategy "$strategy" $views "$@" --out "$work/traces/$name"
    imagine tune sft --traces "$work/traces/$name" --recipe "$here/recipe.toml" --out "$work/models/$name"
}

# ask NAME MODEL STRATEGY CATEGORIES [FLAG...]
ask() {
    name=$1 model=$2 strategy=$3 categories=$4
    shift 4
    set -- --model "$model" --strategy "$strategy" --baseline none --set max_tokens=64 --set tiling=off $views "$@"
    imagine run $town $categories "$@" --out "$work/test/$name"
    if [ -n "$real" ]; then
        imagine run --data "$real" --tasks g2s "$@" --out "$work/real/$name"
    fi
}

imagine town --out "$work/town" --subset cvusa --split tune --scenes 100 --rounds 8
imagine town --out "$work/town" --subset cvusa --split test --scenes 132 --rounds 2

for arm in plain depth-bev depth-bev+wrong-scene notes; do
    tune $arm $arm --show-working
    ask $arm "$work/models/$arm" $arm ""
done

tune letters plain
ask letters "$work/models/letters" plain "$tuned_on"
tune unlabelled depth-bev --show-working --set map_labels=false
ask unlabelled "$work/models/unlabelled" depth-bev "$tuned_on" --set map_labels=false
ask blind "$work/models/plain" blind "$tuned_on"
ask untuned HuggingFaceTB/SmolVLM-256M-Instruct plain,depth-bev "$tuned_on"

for seed in 1 2; do
    for arm in plain depth-bev; do
        model=$work/models/$arm-seed-$seed
        imagine tune sft --traces "$work/traces/$arm" --recipe "$here/recipe.toml" --set seed=$seed --out "$model"
        ask $arm-seed-$seed "$model" $arm "$tuned_on"
    done
done

python "$here/tables.py" "$work" --out "$work/results"
python "$here/seeds.py" "$work" --out "$work/results"
