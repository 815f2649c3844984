import os
from pathlib import Path

import hypothesis
import pytest
import torch

import trainables  # noqa: F401  (sets the libraries' switches before any is imported)

torch.set_num_threads(1)  # as on a worker; the tests' tensors are too small to share out
hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30)
hypothesis.settings.load_profile("quick")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a GPU")


@pytest.fixture(autouse=True, scope="session")
def private_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRAINABLES_CACHE", str(tmp_path_factory.mktemp("cache")))
        for name in ("MLFLOW_TRACKING_URI", "RAY_ADDRESS"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("TRAINABLES_DATA"):
        pytest.skip("set TRAINABLES_DATA to the folder that holds the corpora")
    return Path(os.environ["TRAINABLES_DATA"])


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The demo's encoder, as a Hugging Face folder."""
    import transformers

    from trainables.datasets.demo_encoder import demo_checkpoint

    folder, demo = tmp_path_factory.mktemp("encoder"), demo_checkpoint()
    transformers.set_seed(0)
    transformers.XLMRobertaModel(
        transformers.XLMRobertaConfig.from_dict(demo.config)
    ).save_pretrained(folder)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=demo.tokenizer, pad_token="<pad>"
    )
    tokenizer.save_pretrained(folder)
    return str(folder)
