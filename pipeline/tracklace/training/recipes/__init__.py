"""How each learned matcher is trained."""
