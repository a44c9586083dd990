"""The encoder: a small pretrained transformer, whose log-odds are added to the embedded reader's.

reader       chooses, for each question, a tuned head or a fitted one
transformer  the pretrained files, and a text's vector
tuned        the weights that this project trained; `tune` trains them
kernel       the head for any other question, fitted on the pretrained vectors
"""

from importlib.util import find_spec

from kitcore.types import ConfigError

if not all(map(find_spec, ("huggingface_hub", "onnx", "onnxruntime", "tokenizers"))):
    raise ConfigError("The encoder needs the extra `encoder`. In kitcore's folder, run: pip install '.[encoder]'")

from .reader import EncoderReader

__all__ = ["EncoderReader"]
