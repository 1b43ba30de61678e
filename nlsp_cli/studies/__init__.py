"""Steps that several experiments share."""
