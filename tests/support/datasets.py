"""Small datasets whose right answers can be read off a request."""

import json
import re

import numpy as np
from PIL import Image

OPTIONS = ["A) Flat roof", "B) Gabled roof", "C) Arched/curved roof", "D) Mixed/unclear roof form"]
GOLD_BOX = [100, 150, 300, 450]


def picture(path, size=(64, 48), seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, tuple(np.random.default_rng(seed).integers(20, 235, 3).tolist())).save(path)
    return path


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def small_benchmark(root, scenes=12, per_scene=2, split="test"):
    """cvusa G2S and grounding. Question N's answer is the letter N mod 4; every box is GOLD_BOX."""
    choices, boxes = [], []
    for scene in range(scenes):
        name = f"{scene:07d}"
        street, tile = f"cvusa/data/streetview/{name}.jpg", f"cvusa/data/bingmap/input{name}.png"
        picture(root / street, (308, 56), seed=scene)
        picture(root / tile, (750, 600), seed=1000 + scene)
        for index in range(per_scene):
            number = scene * per_scene + index
            question = {"question": f"Question {number}?", "options": OPTIONS, "answer": "ABCD"[number % 4]}
            choices.append({"img_id": name, "q_index": index, "street_path": street, **question})
        asked = [{"level": 4, "question": f"Find building {scene}.", "source_bbox": [7, 8, 9, 11]}]
        boxes.append(
            {
                "img_id": f"{name}_0",
                "source_image": street,
                "target_image": tile,
                "target_bbox": GOLD_BOX,
                "questions": asked,
            }
        )
    write_rows(root / f"cvusa/g2s/Ground2Sat_VQA_{split}.jsonl", choices)
    write_rows(root / f"cvusa/gs_grounding/Ground2Sat_5level_{split}.jsonl", boxes)
    return root


def number_of(asked):
    found = re.search(r"Question (\d+)", asked.text)
    return int(found[1]) if found else None


def right_answer(asked):
    return str(GOLD_BOX) if number_of(asked) is None else "ABCD"[number_of(asked) % 4]


def wrong_answer(asked):
    return "[0, 0, 5, 5]" if number_of(asked) is None else "BCDA"[number_of(asked) % 4]
