"""speechboard beside its peers, on seeded data. Run with `make bench`."""
