"""`rank`: from the downloads to the standings and the prizes."""
