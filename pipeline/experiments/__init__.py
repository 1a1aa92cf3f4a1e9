"""Long jobs on the public sets, which rebuild the published figures and weights."""
