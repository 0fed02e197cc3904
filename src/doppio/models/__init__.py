"""A model is input modality -> body -> target modality."""
