"""The encoder: a small pretrained transformer, whose log-odds are added to the embedded reader's.

reader       chooses, for each question, a tuned head or a fitted one
transformer  the pretrained files, and a text's vector
tuned        the weights that this project trained; `tune` trains them
kernel       the head for any other question, fitted on the pretrained vectors
"""

from kitcore.types import ConfigError

try:
    from .reader import EncoderReader
except ModuleNotFoundError as error:
    raise ConfigError(f'model="encoder" needs {error.name}. Install kitcore with its `encoder` extra.') from None

__all__ = ["EncoderReader"]
