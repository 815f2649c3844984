"""Find a Hugging Face model, by name or in a folder."""

import hashlib
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from trainables.errors import StudyError

NO_CODE = {"trust_remote_code": False}  # a model's file names its encoder, and may be a stranger's

XLMR_LARGE = "FacebookAI/xlm-roberta-large"
ROBERTA_LARGE = "FacebookAI/roberta-large"
MPNET = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
GIGABYTES = {
    XLMR_LARGE: 2.2,
    ROBERTA_LARGE: 1.4,
    MPNET: 1.1,
    MINILM: 0.5,
    "FacebookAI/xlm-roberta-base": 1.1,
}
WEIGHT_FILES = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin")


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


def announce_download(name: str) -> None:
    from huggingface_hub import try_to_load_from_cache

    if Path(name).is_dir():
        return
    if not any(isinstance(try_to_load_from_cache(name, file), str) for file in WEIGHT_FILES):
        size = f" ({GIGABYTES[name]} GB)" if name in GIGABYTES else ""
        print(f"Downloading {name}{size} from Hugging Face, once.", file=sys.stderr)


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
