"""The review app: a local page on which a person checks and corrects an output folder's tracks."""
