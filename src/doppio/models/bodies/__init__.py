"""The bodies other than the Transformer. The registry names them; docs/models.md describes them."""
