"""Tiny, untrained encoders of several architectures, which read the demo's words."""

import transformers

from trainables.datasets.demo_encoder import demo_checkpoint

USUAL = {
    "hidden_size": 32,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
    "intermediate_size": 48,
}
JOINED = ("bert", "distilbert", "roberta")
PADDED = ("mpnet", "albert", "modernbert", "deberta-v2")
OWN_FIELDS = {
    "distilbert": {"dim": 32, "n_layers": 3, "n_heads": 2, "hidden_dim": 48},
    "modernbert": USUAL
    | dict.fromkeys(["bos_token_id", "cls_token_id"], 0)
    | dict.fromkeys(["eos_token_id", "sep_token_id"], 2),
}


def save_encoder(folder, model_type):
    tokenizer = demo_checkpoint().tokenizer
    config = transformers.AutoConfig.for_model(
        model_type,
        vocab_size=tokenizer.get_vocab_size(),
        pad_token_id=1,
        initializer_range=0.1,
        **OWN_FIELDS.get(model_type, USUAL),
    )
    transformers.set_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, pad_token="<pad>"
    ).save_pretrained(folder)
    return str(folder)
