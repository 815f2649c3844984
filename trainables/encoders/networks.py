"""Run an encoder over joined texts. Every state is (tokens, width)."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from trainables.core.arrays import Arrays
from trainables.core.hardware import has_bf16
from trainables.encoders.checkpoint import BERTS, ROBERTAS, VOCABULARY, Config, vocabulary_name

# Not cuDNN's, which plans each new length afresh, and under a mask may give NaN gradients.
ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class Encoder(nn.Module, ABC):
    """It uses the tensors that it is given with no copy, so that several models may share them."""

    def __init__(self, config: Config, model: nn.Module, weights: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.config, self.model = config, model.requires_grad_(False)
        self._vocabulary = self._name_of_vocabulary()
        self.assign(weights)
        table = self.model.get_submodule(self._vocabulary.removesuffix(".weight"))
        table.register_forward_hook(_widened)
        self.eval()

    def assign(self, weights: Mapping[str, Tensor]) -> None:
        """Use these of the weights, which are named as a checkpoint's are."""
        own = {self._vocabulary if n == VOCABULARY else n: t for n, t in weights.items()}
        self.model.load_state_dict(own, strict=False, assign=True)

    def named_weights(self) -> dict[str, nn.Parameter]:
        named = self.model.named_parameters()
        return {VOCABULARY if name == self._vocabulary else name: own for name, own in named}

    def _name_of_vocabulary(self) -> str:
        return VOCABULARY

    @property
    def layers(self) -> list[nn.Module]:
        """A model whose layers all share their weights, as ALBERT's do, lists none."""
        for module in self.model.modules():
            if isinstance(module, nn.ModuleList) and len(module) == self.depth:
                return list(module)
        return []

    @property
    def depth(self) -> int:
        return int(self.config["num_hidden_layers"])

    @abstractmethod
    def states(self, joined: Tensor) -> Iterator[Tensor]:
        """Yield the embeddings, and then each layer's output."""

    @abstractmethod
    def top(self, joined: Tensor, lower: tuple[int, Tensor] | None, first: Tensor | None) -> Tensor:
        """Return the last layer's output.

        lower   a layer and its output, from which a joined encoder goes on
        first   each text's first token, if only those are wanted: they then pass any pooler
        """


class JoinedEncoder(Encoder):
    """BERT and its kin take the joined row as it is, under a mask that keeps the texts apart."""

    model: Any

    def __init__(self, config: Config, weights: Mapping[str, Tensor]) -> None:
        from transformers import XLMRobertaConfig
        from transformers.models.xlm_roberta import modeling_xlm_roberta as xlmr

        fields = config | {"vocab_size": len(weights[VOCABULARY]), "model_type": "xlm-roberta"}
        own, model = XLMRobertaConfig.from_dict(fields, attn_implementation="sdpa"), nn.Module()
        with torch.device("meta"):
            embeddings = xlmr.XLMRobertaEmbeddings(own)
            model.embeddings, model.encoder = embeddings, xlmr.XLMRobertaEncoder(own)
            if "pooler.dense.weight" in weights:
                model.pooler = xlmr.XLMRobertaPooler(own)
        for name, _ in list(embeddings.named_buffers()):
            setattr(embeddings, name, None)  # default positions and types: we pass our own
        self._first_position = 0
        if config["model_type"] in ROBERTAS:
            self._first_position = config["pad_token_id"] + 1
        else:
            embeddings.position_embeddings.padding_idx = None  # which would never be trained
        super().__init__(config, model, weights)

    def states(self, joined: Tensor) -> Iterator[Tensor]:
        states, mask = self._embedded(joined), _same_text(joined)
        yield states
        for layer in self.layers:
            with _fastest_kernels(states):
                states = layer(states[None], mask)[0].to(states.dtype)
            yield states

    def top(self, joined: Tensor, lower: tuple[int, Tensor] | None, first: Tensor | None) -> Tensor:
        start, states = lower or (0, self._embedded(joined))
        out, mask, layers = states[None], _same_text(joined), list[Any](self.layers[start:])
        with _fastest_kernels(states):
            for layer in layers if first is None else layers[:-1]:
                out = layer(out, mask)
            if first is None:
                return out[0].to(states.dtype)
            # The last layer's costly half sees the wanted tokens alone.
            attended, _ = layers[-1].attention(out, mask)
            out = layers[-1].feed_forward_chunk(attended.index_select(1, first))[0]
            if hasattr(self.model, "pooler"):
                out = self.model.pooler(out[:, None])
        return out.to(states.dtype)

    def _embedded(self, joined: Tensor) -> Tensor:
        ids, positions, _ = joined[:, None]
        positions = positions + self._first_position
        states: Tensor = self.model.embeddings(ids, torch.zeros_like(ids), positions)[0]
        return states


class PaddedEncoder(Encoder):
    """Any other model gets a padded batch, and always runs from its embeddings."""

    def __init__(self, config: Config, weights: Mapping[str, Tensor]) -> None:
        from transformers import AutoConfig, AutoModel

        fields: Config = config | {"vocab_size": len(weights[VOCABULARY]), "dtype": "float32"}
        with torch.random.fork_rng(devices=[]):
            model = AutoModel.from_config(AutoConfig.for_model(**fields))
        super().__init__(config, model.to(weights[VOCABULARY].device), weights)

    def _name_of_vocabulary(self) -> str:
        return vocabulary_name(self.model)

    def states(self, joined: Tensor) -> Iterator[Tensor]:
        ids, position, text = joined
        shape = int(text.max()) + 1, int(position.max()) + 1
        padded = ids.new_full(shape, self.config.get("pad_token_id") or 0)
        mask = ids.new_zeros(shape)
        padded[text, position], mask[text, position] = ids, 1
        like = torch.zeros(0, device=ids.device)
        with _fastest_kernels(like):
            out = self.model(input_ids=padded, attention_mask=mask, output_hidden_states=True)
        for states in (*out.hidden_states[:-1], out.last_hidden_state):
            yield states[text, position].float()

    def top(self, joined: Tensor, lower: tuple[int, Tensor] | None, first: Tensor | None) -> Tensor:
        *_, states = self.states(joined)
        return states if first is None else states[first]


def is_joined(config: Config) -> bool:
    return config["model_type"] in BERTS and not config.get("is_decoder")


def new_encoder(config: Config, weights: Mapping[str, Tensor]) -> Encoder:
    return JoinedEncoder(config, weights) if is_joined(config) else PaddedEncoder(config, weights)


def on_device(weights: Arrays, device: str) -> dict[str, Tensor]:
    """Give weights that will not be trained the type that they are multiplied in.

    The vocabulary, most of a multilingual model, is only looked up, and stays as it is stored.
    """
    tensors = {}
    for name, array in weights.items():
        tensor = torch.from_numpy(array if array.flags.writeable else array.copy()).to(device)
        if name != VOCABULARY and tensor.dtype in (torch.float16, torch.float32):
            is_matrix = tensor.ndim == 2 and "embed" not in name
            tensor = tensor.bfloat16() if is_matrix and has_bf16(device) else tensor.float()
        tensors[name] = tensor
    return tensors


def _widened(module: nn.Module, ids: object, vectors: Tensor) -> Tensor:
    return vectors.float() if vectors.dtype == torch.float16 else vectors


def _same_text(joined: Tensor) -> Tensor:
    return (joined[2, :, None] == joined[2])[None, None]


@contextmanager
def _fastest_kernels(like: Tensor) -> Iterator[None]:
    device = like.device.type
    bf16 = like.dtype == torch.float32 and has_bf16(device)
    with torch.autocast(device, torch.bfloat16, bf16, cache_enabled=False), sdpa_kernel(ATTENTION):
        yield
