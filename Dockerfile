# An optional image for the workers: libraries and the entity model only. The code and the references are in the bundle.
# Codabench runs it as root, mounts over /app and gives its own command, so there is no USER or ENTRYPOINT.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS python
ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 \
    PYTHONUTF8=1 PYTHONDONTWRITEBYTECODE=1 OPENBLAS_NUM_THREADS=1
RUN python3 -m venv /opt/venv

FROM python AS asr
COPY requirements/asr.txt /opt/requirements.txt
RUN pip install --no-deps -r /opt/requirements.txt && pip check

FROM python AS notes-libraries
COPY requirements/notes.txt /opt/requirements.txt
RUN pip install --no-deps -r /opt/requirements.txt && pip check
# From its makers (CC BY-SA 3.0). The package of this name on PyPI is not theirs.
ARG NER_MODEL=https://s3-us-west-2.amazonaws.com/ai2-s2-scispacy/releases/v0.5.4/en_core_sci_md-0.5.4.tar.gz
RUN pip install --no-deps "${NER_MODEL}"

# Loads the model and scores the demo's notes. If NER_MODEL is another model, NER_MODEL_NAME is its package's name.
FROM notes-libraries AS notes-check
ARG NER_MODEL_NAME=en_core_sci_md
COPY scoring_program/speechboard /check/speechboard
WORKDIR /check
RUN SPEECHBOARD_CACHE=/check/cache python -m speechboard demo betrac-lightweight --ner-model "${NER_MODEL_NAME}" && touch /check/passed

# This empty file is all that leaves the check. Without it, a builder would skip that stage.
FROM notes-libraries AS notes
COPY --from=notes-check /check/passed /opt/check-passed
