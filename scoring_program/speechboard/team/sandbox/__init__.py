"""Running a system on renamed audio: for a team that tries its own, and for `reproduce` and `serve`."""
