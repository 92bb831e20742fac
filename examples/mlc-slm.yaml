# Task 1 of MLC-SLM 2025, as its baseline scores it (github.com/mubingshen/MLC-SLM-Baseline at aa6bb3a).
# This file is model-written, and is not the organisers'. Its dates are made up.
format: 2
kind: asr
title: Multilingual conversational speech, scored like MLC-SLM
description: Transcribe conversations in eleven languages.

phases:
  dev: {name: Development, start: 2027-03-01, end: 2027-05-31, sealed: false}
  test: {name: Evaluation, start: 2027-06-01, end: 2027-06-08}

normalise:
  - lower
  # ASCII's signs but for the apostrophe and the hyphen, and some others. They go, and leave no space.
  - &signs {replace: '(?V1)[[!-~]--[0-9A-Za-z\x27\-]]|[¡¿、。・！，？]', with: ''}

languages:
  en: {name: English, group: all}
  de: {name: German, group: all}
  es: {name: Spanish, group: all}
  fr: {name: French, group: all}
  it: {name: Italian, group: all}
  pt: {name: Portuguese, group: all}
  ru: {name: Russian, group: all}
  vi: {name: Vietnamese, group: all}
  # In these three, each character of an East Asian or Thai block is a word. A Latin word stays whole.
  ja:
    name: Japanese
    group: all
    normalise: &by_character
      - lower
      - *signs
      - replace: '[\p{Block=Thai}\p{Block=Hangul_Jamo}\u2e80-\ua4cf\ua840-\ud7af\uf900-\ufaff\ufe30-\ufe4f\uff01-\uff60\uff65-\uffdc\U00020000-\U0002ffff]'
        with: ' \g<0> '
  ko: {name: Korean, group: all, normalise: *by_character}
  th: {name: Thai, group: all, normalise: *by_character}

folders:
  transcripts: {groups: [all]}

tasks:
  error_rate: {title: Mixed error rate, folders: [transcripts], aggregate: pooled}
