"""Tunes the transformer's upper layers on examples, with one head for each question. Only this file needs PyTorch."""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx.numpy_helper import to_array
from torch.nn import functional

LAYERS, FROZEN_LAYERS, ATTENTION_HEADS, WIDTH = 6, 2, 12, 384
# The share of the examples in each pass. After the first, most are the ones that it got least right.
PASSES = (1.0, 0.45, 0.35)
HARDEST = 0.6
# The rates fall in a line that would reach zero after this many times the examples.
SCHEDULE = 2.05
# A chunk's texts have one length, so that nothing is padded.
CHUNK, CHUNKS_IN_A_STEP = 8, 4
LAYER_RATE, HEAD_RATE, WARM_UP = 2.5e-4, 2e-3, 0.05
SMOOTHING = 0.02
Arrays = dict[str, NDArray[np.float32]]


@dataclass(slots=True)
class Row:
    """A text's tokens, and its label's number under each head that has one for it."""

    tokens: Sequence[int]
    answers: dict[str, int]
    loss: float = 0.0
    frozen_state: torch.Tensor | None = None


class Network:
    """BERT's forward pass over the weights of its ONNX file, so that what is tuned is what will be run."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.pretrained: Arrays = {each.name: to_array(each) for each in model.graph.initializer}
        # The export names a matrix by a number, and its node by its place in the network.
        self._names = {name: name for name in self.pretrained}
        for node in model.graph.node:
            if node.op_type == "MatMul" and node.input[1] in self.pretrained:
                place = node.name.strip("/").replace("/", ".").removesuffix("MatMul")
                self._names[f"{place}weight"] = node.input[1]
        self._weights = {name: torch.tensor(self.pretrained[stored]) for name, stored in self._names.items()}
        upper = tuple(f"encoder.layer.{layer}." for layer in range(FROZEN_LAYERS, LAYERS))
        self.tuned = {name: each.requires_grad_() for name, each in self._weights.items() if name.startswith(upper)}

    def changes(self) -> Arrays:
        """What tuning has added to each of the file's weights."""
        now = {self._names[name]: weight.detach().numpy() for name, weight in self.tuned.items()}
        return {name: weight - self.pretrained[name] for name, weight in now.items()}

    def pooled(self, chunks: Sequence[Sequence[Row]]) -> torch.Tensor:
        """The mean of each row's last states."""
        shapes = [(len(chunk), len(chunk[0].tokens)) for chunk in chunks]
        rows = [row for chunk in chunks for row in chunk]
        if any(row.frozen_state is None for row in rows):
            self._run_frozen(rows, shapes)
        states = torch.cat([row.frozen_state for row in rows]).float()
        for layer in range(FROZEN_LAYERS, LAYERS):
            states = self._layer(states, f"encoder.layer.{layer}", shapes)
        return torch.cat([chunk.mean(1) for chunk in _split(states, shapes)])

    def _run_frozen(self, rows: Sequence[Row], shapes: Sequence[tuple[int, int]]) -> None:
        tokens = [token for row in rows for token in row.tokens]
        positions = [position for row in rows for position in range(len(row.tokens))]
        states = self._weights["embeddings.word_embeddings.weight"][tokens]
        states += self._weights["embeddings.position_embeddings.weight"][positions]
        states += self._weights["embeddings.token_type_embeddings.weight"][0]
        states = self._norm(states, "embeddings")
        for layer in range(FROZEN_LAYERS):
            states = self._layer(states, f"encoder.layer.{layer}", shapes)
        for row, state in zip(rows, states.half().split([len(row.tokens) for row in rows]), strict=True):
            row.frozen_state = state

    def _layer(self, states: torch.Tensor, name: str, shapes: Sequence[tuple[int, int]]) -> torch.Tensor:
        parts = [self._dense(states, f"{name}.attention.self.{part}") for part in ("query", "key", "value")]
        attended = []
        for chunk in zip(*(_split(part, shapes) for part in parts), strict=True):
            by_head = [part.unflatten(2, (ATTENTION_HEADS, -1)).transpose(1, 2) for part in chunk]
            attended.append(functional.scaled_dot_product_attention(*by_head).transpose(1, 2).reshape(-1, WIDTH))
        mixed = self._dense(torch.cat(attended), f"{name}.attention.output.dense")
        states = self._norm(states + mixed, f"{name}.attention.output")
        inner = functional.gelu(self._dense(states, f"{name}.intermediate.dense"))
        return self._norm(states + self._dense(inner, f"{name}.output.dense"), f"{name}.output")

    def _dense(self, states: torch.Tensor, name: str) -> torch.Tensor:
        return torch.addmm(self._weights[f"{name}.bias"], states, self._weights[f"{name}.weight"])

    def _norm(self, states: torch.Tensor, name: str) -> torch.Tensor:
        scale, shift = self._weights[f"{name}.LayerNorm.weight"], self._weights[f"{name}.LayerNorm.bias"]
        return functional.layer_norm(states, (WIDTH,), scale, shift, eps=1e-12)


def tune(
    model: onnx.ModelProto, rows: Sequence[Row], sizes: Mapping[str, int], tell: Callable[[str], None]
) -> tuple[Arrays, Arrays]:
    """The changes to the model's weights, and each head's weights with its bias as a last row."""
    rng = random.Random(0)
    network = Network(model)
    heads = {name: torch.zeros(WIDTH + 1, size, requires_grad=True) for name, size in sizes.items()}
    rates = (LAYER_RATE, HEAD_RATE)
    groups = [{"params": list(network.tuned.values())}, {"params": list(heads.values())}]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    done, planned = 0, SCHEDULE * len(rows)
    for share in PASSES:
        for step, chunks in enumerate(_steps(_chosen(rows, share, rng), rng)):
            batch = [row for chunk in chunks for row in chunk]
            done += len(batch)
            progress = done / planned
            for group, rate in zip(optimizer.param_groups, rates, strict=True):
                group["lr"] = rate * max(0, min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP)))
            _loss(network.pooled(chunks), batch, heads).backward()
            torch.nn.utils.clip_grad_norm_(network.tuned.values(), 1.0, foreach=True)
            optimizer.step()
            optimizer.zero_grad()
            if step % 100 == 0:
                tell(f"{done / len(rows) / sum(PASSES):.0%} tuned; loss {np.mean([row.loss for row in batch]):.2f}")
    return network.changes(), {name: head.detach().numpy() for name, head in heads.items()}


def _loss(pooled: torch.Tensor, batch: Sequence[Row], heads: Mapping[str, torch.Tensor]) -> torch.Tensor:
    """The batch's loss. Each row's own is noted in it, for choosing the next pass."""
    losses = torch.zeros(len(batch))
    for name, head in heads.items():
        places = [place for place, row in enumerate(batch) if name in row.answers]
        if places:
            scores = pooled[places] @ head[:-1] + head[-1]
            truth = torch.tensor([batch[place].answers[name] for place in places])
            each = functional.cross_entropy(scores, truth, reduction="none", label_smoothing=SMOOTHING)
            losses = losses.index_add(0, torch.tensor(places), each)
    for row, loss in zip(batch, losses.tolist(), strict=True):
        row.loss = loss / len(row.answers) ** 0.5
    return losses.sum() / (CHUNK * CHUNKS_IN_A_STEP)


def _chosen(rows: Sequence[Row], share: float, rng: random.Random) -> list[Row]:
    wanted = round(share * len(rows))
    hard = round(HARDEST * wanted)
    by_loss = sorted(rows, key=lambda row: -row.loss)
    return by_loss[:hard] + rng.sample(by_loss[hard:], wanted - hard)


def _steps(rows: list[Row], rng: random.Random) -> list[list[list[Row]]]:
    rng.shuffle(rows)
    rows.sort(key=lambda row: len(row.tokens))
    chunks = []
    for _, group in itertools.groupby(rows, lambda row: len(row.tokens)):
        alike = list(group)
        chunks += [alike[start : start + CHUNK] for start in range(0, len(alike), CHUNK)]
    rng.shuffle(chunks)
    return [chunks[start : start + CHUNKS_IN_A_STEP] for start in range(0, len(chunks), CHUNKS_IN_A_STEP)]


def _split(states: torch.Tensor, shapes: Sequence[tuple[int, int]]) -> list[torch.Tensor]:
    """All the tokens' states, as an array of (rows, length, width) for each chunk."""
    pieces = states.split([rows * length for rows, length in shapes])
    return [piece.view(*shape, -1) for piece, shape in zip(pieces, shapes, strict=True)]
