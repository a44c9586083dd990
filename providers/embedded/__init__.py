"""The embedded reader: a linear classifier for each question, fitted to its examples.

reader     learns each question once, and reads
lessons    a question's examples, and where what was fitted to them is kept
features   what the classifier sees of a text; `model` scores it, and `fit` fits it
"""

from .reader import EmbeddedReader

__all__ = ["EmbeddedReader"]
