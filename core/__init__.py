"""Steps, checks, snapshots, the judge, identity and the states of a save. Pure, with no I/O."""
