"""What a worker needs: from a challenge file, a reference and an upload to scores."""
