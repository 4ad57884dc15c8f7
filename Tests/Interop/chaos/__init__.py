"""Real processes under seeded traffic and faults, judged by the promise of delivery. See `make chaos`."""
