"""Load a Hugging Face model, by name or from a folder."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from trainables.errors import StudyError

NO_CODE = {"trust_remote_code": False}  # a model's file names its encoder, and may be a stranger's


def encoder_identity(encoder: str) -> str:
    """Identify a model by its name, and a folder also by what is in it."""
    if not Path(encoder).is_dir():
        return encoder
    files = sorted(path for path in Path(encoder).iterdir() if path.is_file())
    listing = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return f"{Path(encoder).name} {hashlib.sha256(json.dumps(listing).encode()).hexdigest()[:8]}"


def locate(name: str) -> str:
    """Return a name that finds the model from any folder."""
    return str(Path(name).absolute()) if Path(name).is_dir() else name


@contextmanager
def loading(name: str) -> Iterator[Any]:
    """Yield the transformers module, hushed. It takes seconds to import, so not before it must."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except (OSError, ValueError) as error:
        raise StudyError(f"cannot load {name}: {str(error).strip().splitlines()[0]}") from None


def load_encoder(name: str, layers: int | None, dtype: torch.dtype) -> tuple[Any, Any]:
    """Load the tokenizer, and the model up to its `layers`-th layer, or whole for None."""
    with loading(name) as transformers, torch.random.fork_rng(devices=[]):
        config = transformers.AutoConfig.from_pretrained(name, **NO_CODE)
        if layers and layers > config.num_hidden_layers:
            raise StudyError(f"{name} has {config.num_hidden_layers} layers, not {layers}")
        config.num_hidden_layers = layers or config.num_hidden_layers
        torch.default_generator.manual_seed(0)  # for a pooler that the checkpoint lacks
        model = transformers.AutoModel.from_pretrained(name, config=config, dtype=dtype, **NO_CODE)
        return transformers.AutoTokenizer.from_pretrained(name, **NO_CODE), model
