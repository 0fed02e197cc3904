"""Raw text in, raw text out."""

from doppio.translate.translator import Translator

__all__ = ["Translator"]
