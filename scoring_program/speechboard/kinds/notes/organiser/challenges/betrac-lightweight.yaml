format: 2
kind: notes
title: BeTraC, lightweight track
description: Write a clinical SOAP note from the audio of a doctor's visit, with no transcript in between.

# The bundle carries its own libraries. To use a Docker image of your own instead, push it and name it here.
# image: your-account/speechboard-notes:0.3.0

# A team that registers waits for `speechboard approve`. With this key it may upload at once. Quotas are per account,
# so approving by hand is your chance to stop a team's second account.
# auto_approve: true

# The accounts on the site whose trial uploads `rank` doesn't count.
# organisers: [our-chair, our-second-chair]

# The phase that gives the prizes. It is needed only if several phases are sealed.
# deciding_phase: test

# Any number of phases, in order. A key is what --reference PHASE=PATH and --phase take.
#   start, end   in UTC; an end with no time means the end of that day, and only the last phase may have none
#   split        the corpus split that it is scored on; by default its key
#   sealed       true by default: a final phase, which needs every note, and whose references stay out of the bundle
phases:
  dev: {name: Development, start: 2026-04-02, end: 2026-06-23, split: validation, sealed: false, max_submissions: 100, max_submissions_per_day: 5}
  test: {name: Test, start: 2026-06-24, end: 2026-07-01, max_submissions: 1}

# The leaderboard's columns, in order. It is sorted by the first. Any of these metrics can rank.
#   ranked   false makes it a column only
#   prize    in words, for the pages and the standings
#   review   how many of the best teams go on to the judge
#   column   its key in scores.json; `heading` is a short title for the hosted board
tasks:
  lightweight: {title: Concept F1, metric: concept_f1, column: concept_f1, heading: F1, review: 5}
  concept_precision: {title: Concept precision, metric: concept_precision, heading: Prec., ranked: false}
  concept_recall: {title: Concept recall, metric: concept_recall, heading: Recall, ranked: false}
  rouge2: {title: ROUGE-2, metric: rouge2, heading: R-2, ranked: false}
  rouge3: {title: ROUGE-3, metric: rouge3, heading: R-3, ranked: false}
  rougeL: {title: ROUGE-L, metric: rougeL, heading: R-L, ranked: false}
  words: {title: Words, metric: words, ranked: false}

track:
  name: lightweight
  max_parameters: 6_000_000_000
  tools: false  # tools, agents, retrieval and more than one model

ner_model: en_core_sci_md
limits: {seconds: 600, unpacked_mb: 128, entries: 20000, text_characters: 200000, file_mb: 64, lines: 200000}
ner_limits: {note_tokens: 50000, total_tokens: 2000000}

# Results for the overview page, and for standings on the data of `published_on`. The end-to-end rows are from
# experiments/RESULTS.md in github.com/betrac/betrac-2026-baseline, and the cascades from the challenge's site.
published_on: {split: validation, notes: 400}
published:
  - {name: Qwen2.5-Omni-3B (baseline), concept_f1: 0.3203, concept_precision: 0.3429, concept_recall: 0.3112, rouge2: 0.1251, rouge3: 0.0539}
  - {name: Qwen2.5-Omni-7B, concept_f1: 0.3278, concept_precision: 0.3786, concept_recall: 0.3003, rouge2: 0.1433, rouge3: 0.0623}
  - {name: Qwen3-Omni-30B-A3B-Instruct, concept_f1: 0.3110, concept_precision: 0.2558, concept_recall: 0.4101, rouge2: 0.1430, rouge3: 0.0615}
  - {name: Qwen3-Omni-30B-A3B-Thinking, concept_f1: 0.2844, concept_precision: 0.2347, concept_recall: 0.3714, rouge2: 0.1334, rouge3: 0.0547}
  - {name: Whisper-large-v3 + Qwen3-30B-A3B, cascade: true, concept_f1: 0.2860, concept_precision: 0.2964, concept_recall: 0.2838, rouge2: 0.1174, rouge3: 0.0425, rougeL: 0.2243, words: 261}
  - {name: Qwen3-ASR-1.7B + Qwen3-30B-A3B, cascade: true, concept_f1: 0.2772, concept_precision: 0.2881, concept_recall: 0.2741, rouge2: 0.1092, rouge3: 0.0374, rougeL: 0.2169, words: 256}
