format: 2
kind: asr
title: Common Voice Spontaneous Speech ASR
description: Transcribe spontaneous speech in under-served languages, some of them without training data.

# The workers' Docker image. Push it to a public registry, and give its full name here.
image: speechboard-asr:0.2.0

# A team that registers waits for `speechboard approve`. With this key it may upload at once. Quotas are per account,
# so approving by hand is your chance to stop a team's second account.
# auto_approve: true

# Any number of phases, in order. A key is what --reference PHASE=PATH and --phase take.
#   start, end   in UTC; an end with no time means the end of that day, and only the last phase may have none
#   split        the corpus split that it is scored on; by default its key
#   sealed       true by default: a final phase, whose references stay out of the bundle
phases:
  dev:
    name: Development
    start: 2025-09-26
    end: 2025-11-30
    sealed: false
    max_submissions: 100
    max_submissions_per_day: 5
  test:
    name: Test
    start: 2025-12-01
    end: 2025-12-08
    max_submissions: 20
    max_submissions_per_day: 5

# The folders of a team's zip.
#   groups    the groups of languages that count there
#   aliases   other names that are accepted
#   ignores   groups whose tables may lie there unscored
folders:
  multilingual-general: {groups: [seen]}
  small-model: {groups: [seen], aliases: [multilingual-small-model, small-models], ignores: [unseen]}
  unseen-langs: {groups: [unseen], aliases: [unseen-languages, unseen-lang]}

# The leaderboard's columns, in order. It is sorted by the first. Only `folders` is needed.
#   metric      wer (the default) or cer
#   aggregate   over the languages: mean (the default), pooled, best or worst
#   gain        absolute or relative: rank by the gain on the baseline, in place of the rate itself
#   model_mb    a model of this size or more loses the task
#   ranked      false makes it a column only
#   column      its key in scores.json; `heading` is a short title for the hosted board
tasks:
  task1:
    title: "Task 1: WER, seen"
    column: task1_wer
    heading: T1 WER
    folders: [multilingual-general]
    prize: USD 5,000
  task2:
    title: "Task 2: best gain"
    column: task2_improvement
    heading: T2 gain
    folders: [multilingual-general, small-model]
    aggregate: best
    gain: absolute
    prize: USD 2,000
  task3:
    title: "Task 3: small model's gain"
    column: task3_improvement
    heading: T3 gain
    folders: [small-model]
    aggregate: best
    gain: absolute
    model_mb: 500
    prize: USD 2,000
  task4:
    title: "Task 4: WER, unseen"
    column: task4_wer
    heading: T4 WER
    folders: [unseen-langs]
    prize: USD 2,000
  small:
    title: Small model's WER
    column: small_model_wer
    heading: Small
    folders: [small-model]
    ranked: false

limits:
  seconds: 600
  unpacked_mb: 128
  entries: 20000
  text_characters: 200000
  file_mb: 32
  lines: 200000

# How both sides are cleaned: default (the steps of 2025), lowercase, none, or unicode for any script.
normalise: default

# `prepare` uses the baselines below only for a download of this release, their own split and `normalise: default`.
# They are the organisers' figures as a participant recorded them, rounded to three decimals.
baseline_release: sps-corpus-1.0-2025-09-05

# A language needs a name and a group. It may have its own `normalise`, and `spaces: false` if it is written without
# spaces, as in `th: {name: Thai, group: unseen, spaces: false}`.
languages:
  aln: {name: Gheg Albanian, group: seen, test_clips: 283, baselines: {dev: 0.548, test: 0.741}}
  el-CY: {name: Cypriot Greek, group: seen, test_clips: 134, baselines: {dev: 0.433, test: 0.312}}
  ush: {name: Ushojo, group: unseen, test_clips: 229, baselines: {test: 1.001}}

# Paths start at this file's folder. Pages are Markdown, and `bundle` fills in each {{ placeholder }}.
logo: logo.png
terms: pages/terms.md
pages:
  Overview: pages/overview.md
  Data: pages/data.md
  Submission format: pages/submission.md
  Evaluation: pages/evaluation.md
