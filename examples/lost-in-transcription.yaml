# Two language pairs, as Lost in Transcription scores them: one rate over all clips of a pair
# (score.py in github.com/drivendataorg/lost-in-transcription-runtime at 0606f84).
# This file is model-written, and is not the organisers'. Its dates and codes are made up.
format: 2
kind: asr
title: Code-switched speech, scored like Lost in Transcription
description: Transcribe speech that moves between two languages.

phases:
  dev: {name: Development, start: 2027-03-01, end: 2027-05-31, sealed: false}
  test: {name: Evaluation, start: 2027-06-01, end: 2027-06-08}

normalise: mozilla-2026

languages:
  es-en: {name: Spanish and English, group: es-en}
  id-jv: {name: Indonesian and Javanese, group: id-jv}

folders:
  spanish-english: {groups: [es-en]}
  indonesian-javanese: {groups: [id-jv]}

tasks:
  spanish_english: {title: Spanish and English, folders: [spanish-english], aggregate: pooled}
  indonesian_javanese: {title: Indonesian and Javanese, folders: [indonesian-javanese], aggregate: pooled}
