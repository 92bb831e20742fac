"""The stand-in site's API: the shapes, statuses and mistakes of Codabench v1.25."""

import base64
import copy
import json
import math
import re
import traceback
import zipfile
from dataclasses import dataclass, field
from decimal import Decimal
from urllib.parse import parse_qsl, urlencode

from codabench_state import ACCOUNTS, TASK_PARTS, Task, cookie_of, password_of, read_time, timestamp, token_of

_ROUTES = []


@dataclass(frozen=True)
class Reply:
    status: int
    content: bytes
    headers: dict = field(default_factory=dict)

    @staticmethod
    def of(value, status=200, headers=None):
        return Reply(status, json.dumps(value).encode(), {"Content-Type": "application/json"} | (headers or {}))


def error_page(status):
    page = f"<!doctype html>\n<html><head><title>Server Error ({status})</title></head><body></body></html>"
    return Reply(status, page.encode(), {"Content-Type": "text/html; charset=utf-8"})


class StopError(Exception):
    """Ends a request with a refusal."""

    def __init__(self, status, body=None):
        body = {"detail": body} if isinstance(body, str) else body
        self.reply = error_page(status) if body is None else Reply.of(body, status)


def route(method, path, is_public=False):
    def add(function):
        pattern = path if path.startswith("/") else f"/api/{path}"
        _ROUTES.append((method, pattern.replace("<id>", r"(\d+)").replace("<key>", r"([\w-]+)"), is_public, function))
        return function

    return add


def answer(site, request):
    if site.scores_are_fixed and request.path.startswith("/api/submission_scores/"):
        return error_page(404)
    if "authorization" in request.headers and not request.account:
        return Reply.of({"detail": "Invalid token."}, 403)
    for method, pattern, is_public, function in _ROUTES:
        match = re.fullmatch(pattern, request.path)
        if not match or method != request.method:
            continue
        if not is_public and not request.account:
            return Reply.of({"detail": "Authentication credentials were not provided."}, 403)
        try:
            value = function(site, request, *(int(part) if part.isdecimal() else part for part in match.groups()))
        except StopError as stop:
            return stop.reply
        except (KeyError, TypeError):  # the real site, too, answers a malformed body with its error page
            traceback.print_exc()
            return error_page(500)
        return value if isinstance(value, Reply) else Reply.of(value)
    return error_page(404)


def _found(things, key, kind):
    if key not in things:
        raise StopError(404, f"No {kind} matches the given query.")
    return things[key]


def _link(site, path, content=None):
    if content is not None:
        site.storage[path] = content
    return f"{site.storage_url}{path}?Signature=signed"


def _phase(site, number):
    phases = {}
    for competition in site.competitions.values():
        phases |= {phase.id: phase for phase in competition.phases}
    return _found(phases, int(number), "Phase")


# Accounts and datasets


@route("POST", "api-token-auth/", is_public=True)
def _token(site, request):
    account = request.json["username"].removesuffix("@example.invalid")
    if account not in ACCOUNTS or request.json["password"] != password_of(account):
        raise StopError(400, {"non_field_errors": ["Unable to log in with provided credentials."]})
    return {"token": token_of(account)}


@route("GET", "my_profile/")
def _profile(site, request):
    return {"username": request.account, "name": None, "email": f"{request.account}@example.invalid"}


@route("GET", "user_quota/")
def _quota(site, request):
    return {"quota": 15, "storage_used": float(sum(map(len, site.storage.values())))}


@route("GET", "users/participant_organizations/")
def _organizations(site, request):
    name = site.organizations.get(request.account)
    return [_organization(site, name)] if name else []


def _organization(site, name):
    if not name:
        return None
    number = sum(name.encode())
    return {"id": number, "name": name, "url": f"/profiles/organization/{number}/"}


@route("POST", "datasets/")
def _new_dataset(site, request):
    body, name = request.json, request.json.get("name", "")
    if body["file_size"] > 15e9:
        raise StopError(400, {"data_file": ["Insufficient space."]})
    if name and any((each.owner, each.name) == (request.account, name) for each in site.datasets.values()):
        raise StopError(400, {"non_field_errors": ["You already have a dataset by this name."]})
    file_name = re.sub(r"[^\w.-]", "", body["request_sassy_file_name"].replace(" ", "_"), flags=re.ASCII)
    dataset = site.add_dataset(request.account, body["type"], file_name, name=name)
    return Reply.of({"key": dataset.key, "sassy_url": _link(site, dataset.path)}, 201)


@route("PUT", "datasets/completed/<key>/")
def _completed(site, request, key):
    dataset = _found(site.datasets, key, "Data")
    if dataset.type != "competition_bundle":
        return {"key": key}
    state = {"status": "Starting", "details": None, "resulting_competition": None}
    try:
        end = {"status": "Finished", "resulting_competition": site.unpack_bundle(dataset.content, dataset.owner).id}
    except (KeyError, zipfile.BadZipFile) as error:
        end = {"status": "Failed", "details": str(error)}
    number = site.new_id("creation")
    site.creations[number] = [state, state | end]
    return {"status_id": number}


@route("PATCH", "datasets/<id>/")
def _rename_dataset(site, request, number):
    own = {each.id: each for each in site.datasets.values() if each.owner == request.account}
    dataset, name = _found(own, number, "Data"), request.json["name"]
    if any(each.name == name and each is not dataset for each in own.values()):
        raise StopError(400, {"non_field_errors": ["You already have a dataset by this name."]})
    dataset.name = name
    return _dataset(dataset)


@route("DELETE", "datasets/<id>/")
def _delete_dataset(site, request, number):
    dataset = _found(
        {each.id: each for each in site.datasets.values() if each.owner == request.account}, number, "Data"
    )
    if any(dataset in task.parts.values() for task in site.tasks.values()):
        raise StopError(400, {"error": "Cannot delete dataset: dataset is in use"})
    del site.datasets[dataset.key]
    return Reply(204, b"")


# Views outside the API, for which a token counts for nothing


def _cookies(request):
    return request.headers.get("cookie", "").split("; ")


def _logged_in(request):
    return next((account for account in ACCOUNTS if cookie_of(account) in _cookies(request)), None)


@route("GET", "/accounts/login/", is_public=True)
def _login_form(site, request):
    return Reply(200, b"<form></form>", {"Set-Cookie": "csrftoken=formsecret; Path=/"})


@route("POST", "/accounts/login/", is_public=True)
def _log_in(site, request):
    form = dict(parse_qsl(request.body.decode()))
    if f"csrftoken={form.get('csrfmiddlewaretoken')}" not in _cookies(request):
        return error_page(403)
    if form["username"] not in ACCOUNTS or form["password"] != password_of(form["username"]):
        return _login_form(site, request)
    return Reply(302, b"", {"Location": "/", "Set-Cookie": f"{cookie_of(form['username'])}; Path=/"})


@route("GET", "user_lookup/", is_public=True)
def _look_up(site, request):
    account = _logged_in(request)
    if not account:
        return Reply(302, b"", {"Location": f"/accounts/login/?next={request.path}"})
    names = [name for name in ACCOUNTS if request.query["q"].lower() in name and name != account]
    return {"results": [{"id": ACCOUNTS.index(name) + 1, "name": name, "username": name} for name in names[:5]]}


def _may_download(site, account, dataset):
    for competition in site.competitions.values():
        if any(phase.files["starting_kit"] is dataset for phase in competition.phases):
            return competition.status_of(account) == "approved"
    return dataset.owner == account


@route("GET", "/datasets/download/<key>/", is_public=True)
def _download(site, request, key):
    dataset, account = _found(site.datasets, key, "Data"), _logged_in(request)
    if site.downloads_need_cookie and not _may_download(site, account, dataset):
        return error_page(403 if account else 404)
    return Reply(302, b"", {"Location": _link(site, dataset.path)})


def _dataset(dataset):
    if not dataset:
        return None
    shown = {"id": dataset.id, "created_by": dataset.owner, "created_when": timestamp(dataset.created)}
    shown |= {"name": dataset.name, "type": dataset.type, "key": dataset.key, "value": dataset.key}
    return shown | {"is_public": False, "file_name": "", "file_size": float(len(dataset.content))}


# Competitions


@route("GET", "competitions/<id>/creation_status/")
def _creation(site, request, number):
    states = _found(site.creations, number, "CompetitionCreationTaskStatus")
    return states.pop(0) if len(states) > 1 else states[0]


def _visible(site, request, number):
    competition = _found(site.competitions, number, "Competition")
    has_key = competition.secret_key in (request.query.get("secret_key"), request.json.get("secret_key"))
    is_member = competition.is_organiser(request.account) or competition.status_of(request.account) == "approved"
    if not (competition.fields["published"] or has_key or is_member):
        raise StopError(404, "No Competition matches the given query.")
    return competition


def _organised(site, request, number):
    competition = _visible(site, request, number)
    if not competition.is_organiser(request.account):
        raise StopError(403, "You do not have permission to perform this action.")
    return competition


def _used(site, phase, account):
    own = [each for each in site.uploads.values() if each.phase is phase and each.owner == account]
    counted = [each for each in own if each.status != "Failed"]
    return sum(each.created.date() == site.now.date() for each in counted), len(counted)


def _shown_phase(site, phase, account):
    tasks = []
    for task in phase.tasks:
        shown = {"task": task.key, "order_index": 999, "phase": phase.id, "id": task.id, "value": task.key}
        programs = [_dataset(dataset) for dataset in task.parts.values() if dataset]
        tasks.append(shown | {"key": task.key, "name": task.name, "solutions": [], "public_datasets": programs})
    today, in_all = _used(site, phase, account)
    shown = {"id": phase.id, **phase.fields, "status": phase.status(site.now), "tasks": tasks}
    shown |= {kind: _dataset(dataset) for kind, dataset in phase.files.items()}
    return shown | {"used_submissions_per_day": today, "used_submissions_per_person": in_all}


@route("GET", "competitions/<id>/", is_public=True)
def _competition(site, request, number):
    competition = _visible(site, request, number)
    shown = {"id": number, "created_by": competition.owner, **competition.fields}
    shown["owner_display_name"] = site.display_names.get(competition.owner, competition.owner)
    shown["logo"] = _link(site, competition.fields["logo"])
    shown["pages"] = sorted(competition.pages, key=lambda page: page["index"])
    shown["phases"] = [_shown_phase(site, phase, request.account) for phase in competition.phases]
    shown["leaderboards"] = [competition.board]
    shown["collaborators"] = [
        {"id": ACCOUNTS.index(name) + 1, "name": None, "username": name} for name in competition.collaborators
    ]
    shown["participant_status"] = competition.status_of(request.account)
    shown["participants_count"] = len(competition.participants)
    shown["submissions_count"] = sum(each.phase.competition is competition for each in site.uploads.values())
    if competition.is_organiser(request.account):
        shown |= {"secret_key": competition.secret_key, "whitelist_emails": competition.whitelist_emails}
    return shown


@route("GET", "competitions/<id>/get_files/")
def _first_bundle(site, request, number):
    content = _organised(site, request, number).bundle
    if not content:
        return {"dumps": []}
    return {"dumps": [], "bundle": {"name": "bundle", "url": _link(site, f"/storage/bundles/{number}", content)}}


@route("GET", "competitions/")
def _competitions(site, request):
    own = [each for each in site.competitions.values() if each.is_organiser(request.account)]
    return [
        {"id": each.id, "title": each.fields["title"], "created_by": each.owner, "published": each.fields["published"]}
        for each in own
    ]


def _changed_phases(site, competition, body):
    """Return each phase with its new fields, tasks and files. Nothing is stored yet, since the request may fail."""
    changes = []
    tasks = {task.key: task for task in site.tasks.values()}
    for sent in body["phases"]:
        if any("id" in task for task in sent["tasks"]):
            raise StopError(500)
        phase = _phase(site, sent["id"]) if "id" in sent else site.new_phase(site.competitions[body["id"]], sent)
        fields = {key: sent.get(key, value) for key, value in phase.fields.items()}
        fields |= {"start": read_time(fields["start"]), "end": read_time(fields["end"])}
        files = {kind: sent[kind] and site.datasets[sent[kind]["value"]] for kind in phase.files}
        changes.append((phase, fields, [tasks[task["task"]] for task in sent["tasks"]], files))
    return changes


def _change_board(site, competition, sent):
    competition.board |= {key: copy.deepcopy(sent[key]) for key in competition.board if key in sent}
    for column in competition.board["columns"]:
        if "id" not in column:
            column["id"] = site.new_id("column")


@route("PATCH", "competitions/<id>/")
def _update(site, request, number):
    competition, body = _organised(site, request, number), request.json
    if "whitelist_emails" not in body or ("phases" in body) != ("leaderboards" in body):
        raise StopError(500)
    if "phases" in body:
        changes = _changed_phases(site, competition, body)
        competition.phases = [change[0] for change in changes]
        for phase, fields, tasks, files in changes:
            phase.fields, phase.tasks, phase.files = fields, tasks, files
        _change_board(site, competition, body["leaderboards"][0])
    competition.whitelist_emails = [address.lower() for address in body["whitelist_emails"]]
    for key in competition.fields.keys() & body.keys() - {"logo"}:
        competition.fields[key] = body[key].strip() if isinstance(body[key], str) else body[key]
    if "logo" in body:
        site.storage[competition.fields["logo"]] = base64.b64decode(json.loads(body["logo"])["data"])
    if "collaborators" in body:
        competition.collaborators = [ACCOUNTS[account_id - 1] for account_id in body["collaborators"]]
        for account in competition.collaborators:
            site.register(competition, account)["status"] = "approved"
    if "pages" in body:
        competition.pages = [
            page | {"id": page.get("id") or site.new_id("page"), "content": page["content"].strip()}
            for page in body["pages"]
        ]
    return _competition(site, request, number)


@route("POST", "competitions/<id>/toggle_publish/")
def _toggle(site, request, number):
    fields = _organised(site, request, number).fields
    fields["published"] = not fields["published"]
    return {"published": fields["published"]}


@route("DELETE", "competitions/<id>/")
def _delete_competition(site, request, number):
    if _organised(site, request, number).owner != request.account:
        raise StopError(403, "You cannot delete competitions that you didn't create")
    del site.competitions[number]
    return Reply(204, b"")


@route("POST", "tasks/")
def _new_task(site, request):
    body = request.json
    parts = {kind: site.datasets.get(body.get(kind)) for kind in TASK_PARTS}
    task = Task(site.new_id("task"), request.account, body["name"], body["description"], parts)
    site.tasks[task.id] = task
    return Reply.of({"id": task.id, "name": task.name, "key": task.key}, 201)


@route("GET", "tasks/<id>/")
def _task(site, request, number):
    own = {task.id: task for task in site.tasks.values() if task.owner == request.account}
    task = _found(own, number, "Task")
    shown = {"id": number, "name": task.name, "description": task.description, "created_by": task.owner}
    for kind, part in task.parts.items():
        shown[kind] = part and {"id": part.id, "type": kind, "name": part.name, "key": part.key}
    return shown


@route("PATCH", "tasks/<id>/")
def _update_task(site, request, number):
    task, body = _found(site.tasks, number, "Task"), request.json
    if task.owner != request.account:
        raise StopError(403, "Cannot update a task that is not yours")
    keys = {"scoring_program": task.parts["scoring_program"].key} | body
    task.parts = {kind: site.datasets[keys[kind]] if keys.get(kind) else None for kind in TASK_PARTS}
    task.name, task.description = body.get("name", task.name), body.get("description", task.description)
    return {"id": number, "name": task.name, "key": task.key} | {kind: keys.get(kind) for kind in TASK_PARTS}


# Participants


@route("POST", "competitions/<id>/register/")
def _register(site, request, number):
    competition = _visible(site, request, number)
    if competition.status_of(request.account):
        raise StopError(400, ["You already applied for participation in this competition!"])
    return Reply.of({"participant_status": site.register(competition, request.account)["status"]}, 201)


@route("GET", "participants/")
def _participants(site, request):
    competition = _found(site.competitions, int(request.query["competition"]), "Competition")
    if not competition.is_organiser(request.account):
        return []
    return [each for each in competition.participants if request.query.get("status") in (None, each["status"])]


@route("PATCH", "participants/<id>/")
def _set_status(site, request, number):
    participants = {}
    for competition in site.competitions.values():
        if competition.is_organiser(request.account):
            participants |= {each["id"]: each for each in competition.participants}
    participant, status = _found(participants, number, "CompetitionParticipant"), request.json["status"]
    if participant["status"] == status:
        raise StopError(400, {"error": f"Status is already set to `{status}`"})
    participant["status"] = status
    return participant


# Uploads


def _spent_quota(site, phase, account):
    today, in_all = _used(site, phase, account)
    a_day, at_most = phase.fields["max_submissions_per_day"], phase.fields["max_submissions_per_person"]
    if phase.fields["has_max_submissions"] and a_day and today >= a_day:
        return "Reached maximum allowed submissions for today for this phase"
    if phase.fields["has_max_submissions"] and at_most and in_all >= at_most:
        return "Reached maximum allowed submissions for this phase"
    return None


@route("GET", "can_make_submission/<id>/")
def _can_submit(site, request, number):
    phase = _phase(site, number)
    reason = _spent_quota(site, phase, request.account)
    if phase.competition.status_of(request.account) != "approved":
        reason = "User not approved to participate in this competition"
    return {"can": not reason, "reason": reason}


@route("POST", "submissions/")
def _submit(site, request):
    body, phase = request.json, _phase(site, request.json["phase"])
    organization = site.organizations.get(request.account) if body.get("organization") else None
    if body.get("organization") and not organization:
        raise StopError(400, ["You must be apart of a organization to submit for them"])
    if phase.competition.status_of(request.account) != "approved":
        raise StopError(403, "You do not have access to this competition to make a submission")
    if site.paged and phase.status(site.now) != "Current":
        raise StopError(400, {"non_field_errors": ["This phase is not accepting submissions."]})
    if reason := _spent_quota(site, phase, request.account):
        raise StopError(400, {"non_field_errors": [reason]}) if site.paged else StopError(500)
    upload = site.add_upload(phase, request.account, site.datasets[body["data"]], organization)
    shown = {"id": upload.id, "data": body["data"], "phase": phase.id, "status": upload.status, "scores": []}
    return Reply.of(shown | {"filename": upload.data.file_name, "created_when": f"{site.now:%Y-%m-%d %H:%M}"}, 201)


def _readable(site, account):
    return {
        number: upload
        for number, upload in site.uploads.items()
        if upload.owner == account or upload.phase.competition.is_organiser(account)
    }


def _shown_upload(upload):
    return {
        "phase_name": upload.phase.fields["name"],
        "filename": "Deleted File" if upload.is_deleted else upload.data.file_name,
        "created_when": timestamp(upload.created),
        "status": upload.status,
        "status_details": "Child task failed or non-zero return code" if upload.status == "Failed" else None,
        "owner": upload.owner,
        "task": {"id": upload.phase.tasks[0].id, "description": upload.phase.tasks[0].description},
        "has_children": False,
        "parent": None,
        "children": [],
        "pk": upload.id,
        "id": upload.id,
        "phase": upload.phase.id,
        "scores": upload.scores,
        "leaderboard": upload.phase.competition.board["id"] if upload.on_board else None,
        "on_leaderboard": upload.on_board,
        "is_soft_deleted": upload.is_deleted,
    }


@route("GET", "submissions/")
def _uploads(site, request):
    site.end_runs()
    rows, query = [], request.query
    for upload in reversed(_readable(site, request.account).values()):
        facts = {"phase": upload.phase.id, "phase__competition": upload.phase.competition.id, "status": upload.status}
        is_listed = not upload.is_deleted or query.get("show_is_soft_deleted", "").lower() == "true"
        if is_listed and all(query[key] == str(facts[key]) for key in facts.keys() & query.keys()):
            rows.append(_shown_upload(upload))
    if not site.paged:
        return rows
    page = int(query.get("page", 1))
    end = page * site.page_size
    following = f"{site.url}{request.path}?{urlencode(query | {'page': page + 1})}" if end < len(rows) else None
    return {"count": len(rows), "next": following, "results": rows[end - site.page_size : end]}


def _upload(site, request, number):
    kept = {key: upload for key, upload in _readable(site, request.account).items() if not upload.is_deleted}
    return _found(kept, number, "Submission")


@route("GET", "submissions/<id>/")
def _poll(site, request, number):
    upload = _upload(site, request, number)
    site.advance(upload)
    return _shown_upload(upload)


@route("GET", "submissions/<id>/get_detail_result/")
def _results_page(site, request, number):
    page = _upload(site, request, number).outputs.get("detailed_results.html")
    return page and _link(site, f"/storage/detailed_result/{number}", page)


@route("GET", "submissions/<id>/get_details/")
def _details(site, request, number):
    upload = _upload(site, request, number)
    if upload.phase.fields["hide_output"] and not upload.phase.competition.is_organiser(request.account):
        raise StopError(403, "Cannot access submission details while phase marked to hide output.")
    logs = []
    for name, text in upload.logs.items():
        logs.append({"name": name, "data_file": _link(site, f"/storage/logs/{number}/{name}", text.encode())})
    shown = {"logs": logs, "data_file": _link(site, upload.data.path), "leaderboards": [upload.phase.competition.board]}
    return shown | {"detailed_result": _results_page(site, request, number)}


@route("POST", "submissions/download_many/")
def _download_many(site, request):
    numbers = request.json.get("pks")
    if not numbers:
        raise StopError(400, {"error": "`pks` field is required"})
    uploads = [upload for number, upload in reversed(site.uploads.items()) if number in numbers]
    if len(uploads) != len(numbers):
        raise StopError(404, {"error": "One or more submission IDs are invalid"})
    if not set(numbers) <= _readable(site, request.account).keys():
        raise StopError(403, "You do not have permission to download one or more of the requested submissions")
    if any(upload.is_deleted for upload in uploads):
        raise StopError(500)
    files = []
    for each in uploads:
        name = f"{each.id}_{each.owner}_PhaseId{each.phase.id}_{each.data.created:%Y-%m-%d:%M-%S}_{each.data.file_name}"
        files.append({"name": name, "url": _link(site, each.data.path)})
    return files


@route("DELETE", "submissions/<id>/soft_delete/")
def _soft_delete(site, request, number):
    upload = _upload(site, request, number)
    if upload.owner != request.account or upload.on_board:
        raise StopError(403, {"error": "You are not allowed to delete this submission"})
    upload.is_deleted = True
    return {"message": "Submission deleted successfully"}


@route("DELETE", "submissions/<id>/")
def _delete(site, request, number):
    upload = _upload(site, request, number)
    if upload.on_board and not upload.phase.competition.is_organiser(request.account):
        raise StopError(403, "You cannot delete a leaderboard submission!")
    del site.uploads[number]
    return Reply(204, b"")


@route("POST", "submissions/<id>/re_run_submission/")
def _run_again(site, request, number):
    upload = _upload(site, request, number)
    if not upload.phase.competition.is_organiser(request.account) or upload.steps_left:
        raise StopError(403, "Cannot request a re-run on a submission that has not finished processing.")
    return {"id": site.add_upload(upload.phase, upload.owner, upload.data, is_copy=True).id}


@route("POST", "submissions/<id>/run_submission/")
def _run_held(site, request, number):
    upload = _upload(site, request, number)
    if not upload.phase.competition.is_organiser(request.account) or upload.status != "Submitting":
        raise StopError(403, "Cannot run a submission which is not in submitting status")
    upload.runs += 1
    return {"id": number}


# The board


@route("POST", "submissions/<id>/submission_leaderboard_connection/")
@route("DELETE", "submissions/<id>/submission_leaderboard_connection/")
def _choose_row(site, request, number):
    upload = _found(_readable(site, request.account), number, "Submission")
    rule = upload.phase.competition.board["submission_rule"]
    if rule.startswith("Force"):
        raise StopError(403, "Users are not allowed to edit the leaderboard on this Competition")
    if request.method == "POST":
        site.put_on_board(upload)
    elif rule.startswith("Add_And_Delete"):
        upload.on_board = False
    else:
        raise StopError(403, "You are not allowed to remove a submission on this phase")
    return {}


def _score_with_upload(site, number):
    scores = {}
    for upload in site.uploads.values():
        scores |= {score["id"]: (upload, score) for score in upload.scores}
    return _found(scores, number, "SubmissionScore")


@route("GET", "submission_scores/<id>/")
def _read_score(site, request, number):
    return _score_with_upload(site, number)[1]


@route("PATCH", "submission_scores/<id>/")
def _write_score(site, request, number):
    upload, score = _score_with_upload(site, number)
    if not upload.phase.competition.is_organiser(request.account):
        raise StopError(500)
    value = Decimal(str(request.json["score"]))
    if not value.is_finite() or abs(value) >= 10**10:
        raise StopError(400, {"score": ["A valid number is required."]})
    if value.as_tuple().exponent < -10:
        raise StopError(400, {"score": ["Ensure that there are no more than 10 decimal places."]})
    score["score"] = f"{value:.10f}"
    return score


def _rows(site, competition):
    """The uploads on a board, by each column in turn and then by time. A missing score counts as the largest."""
    site.end_runs()

    def order(upload):
        scores = {score["column_key"]: float(score["score"]) for score in upload.scores}
        values = []
        for column in competition.board["columns"]:
            value = scores.get(column["key"], float("inf"))
            values.append(-value if column["sorting"] == "desc" else value)
        return values, upload.created

    return sorted(
        (each for each in site.uploads.values() if each.on_board and each.phase.competition is competition), key=order
    )


def _shown_row(site, upload):
    shown = {"id": upload.id, "owner": upload.owner, "scores": upload.scores, "fact_sheet_answers": None}
    shown |= {"slug_url": f"/profiles/user/{upload.owner}/", "organization": _organization(site, upload.organization)}
    return shown | {"created_when": timestamp(upload.created)}


@route("GET", "leaderboards/<id>/", is_public=True)
def _whole_board(site, request, number):
    competition = _found({each.board["id"]: each for each in site.competitions.values()}, number, "Leaderboard")
    rows = []
    for upload in _rows(site, competition):
        more = {"parent": None, "leaderboard_id": number, "task": upload.phase.tasks[0].id}
        rows.append(_shown_row(site, upload) | more | {"display_name": site.display_names.get(upload.owner)})
    return {"submissions": rows}


@route("GET", "phases/<id>/get_leaderboard/", is_public=True)
def _phase_board(site, request, number):
    phase = _phase(site, number)
    board, task = phase.competition.board, phase.tasks[0]
    decimals = {column["key"]: column["precision"] for column in board["columns"]}
    rows = []
    for upload in _rows(site, phase.competition):
        if upload.phase is not phase:
            continue
        scores = []
        for score in upload.scores:
            rounded = f"{float(score['score']):.{decimals[score['column_key']]}f}"
            scores.append(score | {"score": rounded, "task_id": task.id})
        owner = site.display_names.get(upload.owner, upload.owner)
        rows.append(_shown_row(site, upload) | {"owner": owner, "scores": scores})
    tasks = [{"name": task.name, "id": task.id, "columns": board["columns"]}]
    shown = {"title": board["title"], "id": number, "submissions": rows, "tasks": tasks, "primary_index": 0}
    return shown | _board_page(site, request, rows) if site.board_is_paged else shown


def _board_page(site, request, rows):
    asked, page = request.query.get("page_size", "50"), int(request.query.get("page", 1))
    size = {"100": 100, "500": 500, "all": 1000}.get(asked, 50)
    last = max(1, math.ceil(len(rows) / size))
    if not 1 <= page <= last:
        raise StopError(404, "Invalid page.")

    def link(number):
        query = urlencode(request.query | {"page": number})
        return f"{site.url}{request.path}?{query}" if 1 <= number <= last else None

    shown = {"submissions": rows[(page - 1) * size : page * size], "count": len(rows), "page_size": asked}
    return shown | {"next": link(page + 1), "previous": link(page - 1), "allowed_page_sizes": [50, 100, 500, "all"]}
