format: 2
kind: asr
title: Common Voice Spontaneous Speech ASR
description: Transcribe spontaneous speech in under-served languages, some of them without training data.

# The bundle carries its own libraries. To use a Docker image of your own instead, push it and name it here.
# image: your-account/speechboard-asr:0.3.0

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
  bew: {name: Betawi, group: seen, test_clips: 184, baselines: {dev: 0.5, test: 0.427}}
  bxk: {name: Bukusu, group: seen, test_clips: 182, baselines: {dev: 0.513, test: 0.41}}
  cgg: {name: Chiga, group: seen, test_clips: 418, baselines: {dev: 0.44, test: 0.44}}
  el-CY: {name: Cypriot Greek, group: seen, test_clips: 134, baselines: {dev: 0.433, test: 0.312}}
  hch: {name: Wixárika, group: seen, test_clips: 234, baselines: {dev: 0.67, test: 0.591}}
  kcn: {name: Nubi, group: seen, test_clips: 254, baselines: {dev: 0.526, test: 0.504}}
  koo: {name: Konzo, group: seen, test_clips: 240, baselines: {dev: 0.701, test: 0.61}}
  led: {name: Lendu, group: seen, test_clips: 226, baselines: {dev: 0.332, test: 0.362}}
  lke: {name: Kenyi, group: seen, test_clips: 264, baselines: {dev: 0.553, test: 0.695}}
  lth: {name: Thur, group: seen, test_clips: 187, baselines: {dev: 0.37, test: 0.336}}
  meh: {name: Southwestern Tlaxiaco Mixtec, group: seen, test_clips: 236, baselines: {dev: 0.406, test: 0.408}}
  mmc: {name: Michoacán Mazahua, group: seen, test_clips: 194, baselines: {dev: 0.692, test: 0.625}}
  pne: {name: Western Penan, group: seen, test_clips: 357, baselines: {dev: 0.358, test: 0.404}}
  ruc: {name: Ruuli, group: seen, test_clips: 118, baselines: {dev: 0.602, test: 0.59}}
  rwm: {name: Amba, group: seen, test_clips: 234, baselines: {dev: 0.695, test: 0.658}}
  sco: {name: Scots, group: seen, test_clips: 146, baselines: {dev: 0.36, test: 0.377}}
  tob: {name: Toba Qom, group: seen, test_clips: 308, baselines: {dev: 1.026, test: 1.014}}
  top: {name: Papantla Totonac, group: seen, test_clips: 106, baselines: {dev: 0.996, test: 0.995}}
  ttj: {name: Rutoro, group: seen, test_clips: 175, baselines: {dev: 0.27, test: 0.354}}
  ukv: {name: Kuku, group: seen, test_clips: 401, baselines: {dev: 0.406, test: 0.467}}
  ady: {name: Adyghe, group: unseen, test_clips: 173, baselines: {test: 0.8}}
  bas: {name: Basaa, group: unseen, test_clips: 205, baselines: {test: 0.644}}
  kbd: {name: Kabardian, group: unseen, test_clips: 109, baselines: {test: 0.669}}
  qxp: {name: Puno Quechua, group: unseen, test_clips: 421, baselines: {test: 0.31}}
  ush: {name: Ushojo, group: unseen, test_clips: 229, baselines: {test: 1.001}}
