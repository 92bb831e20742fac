format: 2
kind: asr
title: Common Voice Spontaneous Speech ASR (demo)
description: Transcribe spontaneous speech in under-served languages, some of them without training data.
image: speechboard-asr:0.3.0
phases:
  dev:
    name: Development
    start: '2026-01-01'
    end: '2039-12-31'
    sealed: false
  test:
    start: '2040-01-01'
    end: '2040-12-31'
tasks:
  task1:
    title: 'Task 1: WER, seen'
    column: task1_wer
    heading: T1 WER
    prize: USD 5,000
    folders:
    - multilingual-general
  task2:
    title: 'Task 2: best gain'
    column: task2_improvement
    heading: T2 gain
    prize: USD 2,000
    folders:
    - multilingual-general
    - small-model
    aggregate: best
    gain: absolute
  task3:
    title: 'Task 3: small model''s gain'
    column: task3_improvement
    heading: T3 gain
    prize: USD 2,000
    folders:
    - small-model
    aggregate: best
    gain: absolute
    model_mb: 500
  task4:
    title: 'Task 4: WER, unseen'
    column: task4_wer
    heading: T4 WER
    prize: USD 2,000
    folders:
    - unseen-langs
  small:
    title: Small model's WER
    column: small_model_wer
    heading: Small
    ranked: false
    folders:
    - small-model
limits:
  seconds: 600
  entries: 20000
  text_characters: 200000
  file_mb: 32
  lines: 200000
baseline_release: sps-corpus-1.0-2025-09-05
languages:
  aln:
    name: Gheg Albanian
    group: seen
    baselines:
      dev: 0.548
  bew:
    name: Betawi
    group: seen
    baselines:
      dev: 0.5
  bxk:
    name: Bukusu
    group: seen
    baselines:
      dev: 0.513
  cgg:
    name: Chiga
    group: seen
    baselines:
      dev: 0.44
  el-CY:
    name: Cypriot Greek
    group: seen
    baselines:
      dev: 0.433
  hch:
    name: Wixárika
    group: seen
    baselines:
      dev: 0.67
  kcn:
    name: Nubi
    group: seen
    baselines:
      dev: 0.526
  koo:
    name: Konzo
    group: seen
    baselines:
      dev: 0.701
  led:
    name: Lendu
    group: seen
    baselines:
      dev: 0.332
  lke:
    name: Kenyi
    group: seen
    baselines:
      dev: 0.553
  lth:
    name: Thur
    group: seen
    baselines:
      dev: 0.37
  meh:
    name: Southwestern Tlaxiaco Mixtec
    group: seen
    baselines:
      dev: 0.406
  mmc:
    name: Michoacán Mazahua
    group: seen
    baselines:
      dev: 0.692
  pne:
    name: Western Penan
    group: seen
    baselines:
      dev: 0.358
  ruc:
    name: Ruuli
    group: seen
    baselines:
      dev: 0.602
  rwm:
    name: Amba
    group: seen
    baselines:
      dev: 0.695
  sco:
    name: Scots
    group: seen
    baselines:
      dev: 0.36
  tob:
    name: Toba Qom
    group: seen
    baselines:
      dev: 1.026
  top:
    name: Papantla Totonac
    group: seen
    baselines:
      dev: 0.996
  ttj:
    name: Rutoro
    group: seen
    baselines:
      dev: 0.27
  ukv:
    name: Kuku
    group: seen
    baselines:
      dev: 0.406
  ady:
    name: Adyghe
    group: unseen
  bas:
    name: Basaa
    group: unseen
  kbd:
    name: Kabardian
    group: unseen
  qxp:
    name: Puno Quechua
    group: unseen
  ush:
    name: Ushojo
    group: unseen
folders:
  multilingual-general:
    groups:
    - seen
  small-model:
    groups:
    - seen
    aliases:
    - multilingual-small-model
    - small-models
    ignores:
    - unseen
  unseen-langs:
    groups:
    - unseen
    aliases:
    - unseen-languages
    - unseen-lang
