"""The final standings: which uploads count, how they rank, and how sure that is."""
