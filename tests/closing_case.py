"""The demo competition on the stand-in site, with uploads to its sealed phase."""

from datetime import timedelta

import speechboard
from support import cli, files_in, write, zipped


class Closing:
    def __init__(self, site, examples, folder):
        self.site, self.folder = site, folder
        self.reference = examples["asr"] / "test/reference"
        self.downloads, self.standings = folder / "downloads", folder / "standings"
        files = files_in(examples["asr"] / "test/submission")
        self.full = zipped(folder / "full.zip", files)
        general = {name: data for name, data in files.items() if name.startswith("multilingual-general/")}
        self.general = zipped(folder / "general.zip", general)
        cli("bundle", "asr", "--image", "example/speechboard:1", "--output", folder / "bundle.zip").ok()
        self.address = site.create(folder / "bundle.zip")
        self.phase = site.phase(self.address, "Test")
        self.competition = self.phase.competition
        site.open_phase(self.address, "Test")

    def submit(self, account, upload=None, **options):
        return self.site.submit(self.address, "Test", account, upload or self.full, **options)

    def close(self):
        self.site.now = self.phase.end + timedelta(seconds=1)

    def fetch(self):
        return speechboard.fetch(self.address, phase="test", output=self.downloads)

    def rank(self, teams=None):
        path = teams and write(self.folder, {"teams.yaml": teams}) / "teams.yaml"
        return speechboard.rank("asr", self.downloads, reference=self.reference, output=self.standings, teams=path)

    def unseal(self):
        return speechboard.unseal(self.standings, self.address, yes=True)
