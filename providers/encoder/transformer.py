"""The pretrained transformer, on ONNX Runtime: where its files are, and a text's vector."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.numpy_helper import from_array, to_array
from tokenizers import Tokenizer

from kitcore.types import ConfigError

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
FOLDER_VARIABLE = "KITCORE_ENCODER"
MODEL_FILE, TOKENIZER_FILE = "onnx/model.onnx", "tokenizer.json"
# The model was trained on no more than this.
MOST_TOKENS = 256
BATCH = 32
Vectors = NDArray[np.float32]


class Pretrained(NamedTuple):
    model: Path
    tokenizer: Path
    # A hash of both files. What was tuned or fitted on one model means nothing on another.
    digest: str

    def graph(self) -> onnx.ModelProto:
        try:
            return onnx.load(self.model)
        except Exception as error:  # protobuf's own
            raise ConfigError(f"{self.model} is not an ONNX model: {error}") from None

    def splitter(self) -> Tokenizer:
        try:
            tokenizer = Tokenizer.from_file(str(self.tokenizer))
        except Exception as error:  # it raises nothing narrower
            raise ConfigError(f"{self.tokenizer} is not a tokenizer: {error}") from None
        tokenizer.no_padding()
        tokenizer.enable_truncation(MOST_TOKENS)
        return tokenizer


def pretrained() -> Pretrained:
    """From the folder that the user names, or else from Hugging Face's cache, which is filled once."""
    return _located(os.environ.get(FOLDER_VARIABLE, ""))


@cache
def _located(folder: str) -> Pretrained:
    paths = [Path(folder, name) if folder else _downloaded(name) for name in (MODEL_FILE, TOKENIZER_FILE)]
    digest = hashlib.sha256()
    for path in paths:
        if not path.is_file():
            raise ConfigError(f"{FOLDER_VARIABLE} names a folder with no {path.relative_to(folder)}. {_BY_HAND}")
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return Pretrained(paths[0], paths[1], digest.hexdigest())


_BY_HAND = f"Put {MODEL_FILE} and {TOKENIZER_FILE} from {REPOSITORY} in a folder, and set {FOLDER_VARIABLE} to it."


def _downloaded(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        # A file of a fixed revision that is in the cache is given without any request.
        return Path(hf_hub_download(REPOSITORY, name, revision=REVISION))
    except Exception as error:  # the hub's errors and its HTTP client's share no other base
        raise ConfigError(f"Cannot download the encoder's model ({type(error).__name__}). {_BY_HAND}") from None


class Transformer:
    """`changes` are added to the weights of the same names."""

    def __init__(self, files: Pretrained, changes: Mapping[str, Vectors] | None = None) -> None:
        # ONNX Runtime reports its use to its makers unless this is set before it is loaded.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        graph = files.graph()
        for weight in graph.graph.initializer:
            if changes and weight.name in changes:
                weight.CopyFrom(from_array(to_array(weight) + changes[weight.name], weight.name))
        options = onnxruntime.SessionOptions()
        # Documents are what run side by side. One thread also keeps each sum in one order.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(graph.SerializeToString(), options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        tokenizer = files.splitter()
        self.tokens = lru_cache(maxsize=256)(lambda text: tuple(tokenizer.encode(_encodable(text)).ids))

    def is_cut(self, text: str) -> bool:
        return len(self.tokens(text)) >= MOST_TOKENS

    def vectors(self, texts: Sequence[str]) -> Vectors:
        """The mean of each text's last states. Nothing is padded, so a text's neighbours cannot move its vector."""
        by_length: dict[int, dict[str, tuple[int, ...]]] = {}
        for text in texts:
            tokens = self.tokens(text)
            by_length.setdefault(len(tokens), {})[text] = tokens
        found: dict[str, Vectors] = {}
        for alike in by_length.values():
            ids = np.array(list(alike.values()), np.int64)
            means = [self._run(ids[start : start + BATCH]) for start in range(0, len(ids), BATCH)]
            found.update(zip(alike, np.concatenate(means), strict=True))
        return np.array([found[text] for text in texts])

    def _run(self, ids: NDArray[np.int64]) -> Vectors:
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {name: given[name] for name in self._inputs})[0]
        means: Vectors = states.mean(axis=1)
        return means


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
