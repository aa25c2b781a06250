"""What a user does: add, train, tune, sweep, identify and verify."""
