"""Raw text to ids and back, losing nothing but runs of white space."""
