"""A model's inputs and outputs, as the signature in MLflow's MLmodel file has them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

NUMBERS = {"type": "tensor", "tensor-spec": {"dtype": "float64", "shape": [-1]}}


@dataclass(frozen=True)
class Signature:
    required: Sequence[str]
    optional: Sequence[str] = ()
    outputs: Mapping[str, str] = field(default_factory=dict)  # types by column; else one number

    def stored(self) -> dict[str, str]:
        """Every input has the type `any`, and is then read as a file's cell is.

        MLflow would refuse whole numbers for a `double`, and numbered users for a `string`.
        """
        inputs = [
            {"type": "any", "name": name, "required": name in self.required}
            for name in dict.fromkeys([*self.required, *self.optional])
        ]
        outputs = [
            {"type": of, "name": name, "required": True} for name, of in self.outputs.items()
        ]
        return {"inputs": json.dumps(inputs), "outputs": json.dumps(outputs or [NUMBERS])}
