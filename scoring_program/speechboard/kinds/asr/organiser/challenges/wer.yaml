# Scoring without a competition, which kinds/asr/team/plain reads. All clips form one set, and no output names a
# language or a folder. The files are the user's own, so the limits are out of reach.
format: 2
kind: asr
title: Word and character error rates
languages:
  all: {name: clips, group: all, spaces: true, normalise: none}  # both are stated, so that no script is refused
folders:
  all: {groups: [all]}
tasks:
  wer: {title: WER, folders: [all], metric: wer}
  cer: {title: CER, folders: [all], metric: cer}
limits: {unpacked_mb: 1000000, entries: 1000000000}
