"""`hypergraph`: JDTHM, which matches the tracks' hypergraph to each frame's."""
