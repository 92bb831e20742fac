#!/bin/sh
# sh run.sh AUDIO OUTPUT, in a folder that `transcribe.py --save-system` wrote.
# One model serves every task, so SPEECHBOARD_TASK is not read.
export HF_HUB_OFFLINE=1
exec python3 -B -m transcriber.rerun "$@"
