"""Gather the voters of a finished study, and the encoders that they need, into a model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from trainables.core.arrays import under_prefix
from trainables.encoders.checkpoint import Checkpoint
from trainables.labels.kinds import Binary, Classes, LabelKind
from trainables.text.backbone import Backbone
from trainables.text.ensemble import Committee, Vote
from trainables.text.stored_model import StoredEncoder, TextDescription, encoder_arrays, export


def export_model(
    folder: Path,
    votes: Sequence[tuple[Committee, Vote]],
    backbones: Sequence[Backbone],
    checkpoints: Sequence[Checkpoint],
    kind: LabelKind,
    **described: Any,
) -> None:
    """An encoder that no voter uses is left out."""
    voters = [own.method.voter(own.search, vote.trial, vote.share) for own, vote in votes]
    weights = [vote.refit.weights for _, vote in votes]
    stored, arrays, pairs = {}, {}, list(zip(voters, weights, strict=True))
    for k, (backbone, checkpoint) in enumerate(zip(backbones, checkpoints, strict=True)):
        has_head = any(
            voter.head and str(k) in under_prefix("weights", own) for voter, own in pairs
        )
        networks = [own for voter, own in pairs if voter.architecture and voter.encoder == k]
        if has_head or networks:
            wanted = replace(
                backbone.wanted,
                pooled=backbone.wanted.pooled if has_head else (),
                kept=backbone.wanted.kept if networks else 0,
            )
            stored[k] = StoredEncoder(config=backbone.config, wanted=wanted)
            arrays[k] = encoder_arrays(checkpoint, backbone.tokens.vocabulary, networks, has_head)
    description = TextDescription(
        task="intimacy",
        holds_rows=any(voter.head for voter in voters),  # each training text's embedding
        encoders=stored,
        voters=voters,
        threshold=kind.threshold if isinstance(kind, Binary) else None,
        classes=kind.names if isinstance(kind, Classes) else (),
        **described,
    )
    export(folder, description, arrays, weights)
