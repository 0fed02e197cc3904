"""Stages 1 to 3: from users' files to the data folder's text, tokens and pieces."""
