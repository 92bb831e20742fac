"""Reading back a zip that the site holds: a kit, a bundle or an upload."""

from urllib.parse import urljoin

from speechboard.codabench.client.site import Site
from speechboard.files.archive import NO_LIMITS, Archive, Limits, Member, open_uploaded_file
from speechboard.kinds.challenge import Files
from speechboard.problems import organiser_input


def open_zip(data: bytes, name: str, limits: Limits = NO_LIMITS) -> Archive:
    """List the files of a zip that came from the site. `name` stands for it in messages."""
    with organiser_input():
        return open_uploaded_file(Member((name,), len(data), lambda: data), limits)


def open_link(site: Site, url: str, name: str, limits: Limits = NO_LIMITS) -> Archive:
    """Download a zip and list its files."""
    return open_zip(site.download(url), name, limits)


def open_dataset(site: Site, key: str, name: str, limits: Limits = NO_LIMITS) -> Archive | None:
    """Download a dataset by its key, or return None if the site refuses. Later releases need a password for this."""
    answer = site.get_with_cookie(f"/datasets/download/{key}/")
    if answer is None:
        return None
    if not answer.has_redirect_location:
        return open_zip(answer.content, name, limits)
    return open_link(site, urljoin(site.url, answer.headers["Location"]), name, limits)


def files_under(archive: Archive, folder: str = "") -> Files:
    """Return the files in one folder of an archive, by their names inside it. By default, return them all."""
    prefix = f"{folder}/" if folder else ""
    return {each.name.removeprefix(prefix): each.read() for each in archive.members if each.name.startswith(prefix)}
