"""Training one stage of a model, round by round, from its checkpoint if there is one."""

import logging
import zlib
from dataclasses import astuple, replace
from math import ceil

import numpy as np
from tqdm import tqdm

from headpose_edge.kernels.constants import Output
from headpose_edge.model.cascade import Cascade
from headpose_edge.model.refined import OUTPUT_UNITS, RefinedForest

from . import cascade
from .losses import EyeLoss
from .material import Material
from .network import Network
from .plans import Plan
from .quantise import dequantise, quantise
from .synthesis.mining import FalseFaces
from .synthesis.sampler import Draws, Mixture
from .training import STEP_SAMPLES, Training

log = logging.getLogger(__name__)

_DETECTOR_WINDOWS = 160_000
_TYPICAL_PATCHES = 1024


def train_detector(material: Material, effort: float) -> Cascade:
    windows = max(round(_DETECTOR_WINDOWS * effort**0.5), 2000)
    checkpoint = material.checkpoint("detector", windows, cascade.ROUND_ENDS, cascade.JITTER)
    if stored := checkpoint.load():
        return Cascade(int(stored[0]), int(stored[1]), *stored[2:])
    faces = material.sample_faces(cascade.SIDE, cascade.REACH_PERCENT, cascade.JITTER)
    rounds = cascade.grow_cascade(
        replace(faces, augmentation=0.85), material.scenes, windows, material.seed
    )
    *_, detector = tqdm(rounds, "detector", len(cascade.ROUND_ENDS), unit="round", disable=None)
    checkpoint.save(astuple(detector))
    return detector


def train_forest(
    material: Material,
    plan: Plan,
    detector: Cascade | None = None,
    aligner: RefinedForest | None = None,
    start: RefinedForest | None = None,
) -> RefinedForest:
    """With a detector, it also learns from its mistakes: after `aligner`, or as the aligner."""
    seed, outputs = material.seed, plan.loss.outputs
    random = np.random.default_rng(seed)
    if start:
        network = dequantise(start)
        _add_face_bias(network, -plan.face_bias)
    else:
        network = Network.initialise(plan.shape, len(outputs), random)
    training = Training(network, plan.loss, plan.rates, ceil(plan.samples / STEP_SAMPLES), seed)
    earlier = [stage and zlib.crc32(stage.leaves.data) for stage in (aligner, start)]
    checkpoint = material.checkpoint(
        plan.name, plan, detector and zlib.crc32(detector.votes.data), earlier
    )
    mined = None
    if stored := checkpoint.load():
        mined = stored.pop()
        training.restore(stored)
        log.info("%s: resuming at %.0f%%", plan.name, 100 * training.done / training.steps)
    sample = material.sample_eyes if isinstance(plan.loss, EyeLoss) else material.sample_faces
    faces = sample(network.side, network.reach_percent, plan.jitter)
    false_faces = FalseFaces(material.scenes, faces, plan.mining.kept if plan.mining else 0, seed)
    if mined is not None:
        false_faces.restore(mined)

    def mixture() -> Draws:
        if plan.mining and len(false_faces.rows):
            return Mixture(faces, false_faces.sampler(), plan.mining.share)
        return faces

    def finish() -> RefinedForest:
        typical = mixture().draw(_TYPICAL_PATCHES, np.random.default_rng(seed)).patches
        return quantise(network, outputs, typical)

    round_steps = ceil(plan.round_samples / STEP_SAMPLES)
    with tqdm(desc=plan.name, total=training.steps, initial=training.done, disable=None) as bar:
        while training.done < training.steps:
            until = min(training.done + round_steps, training.steps)
            if detector and plan.mining:
                so_far = finish()
                ends = (ceil(plan.mining.scenes * n / round_steps) for n in (training.done, until))
                false_faces.mine(detector, aligner or so_far, aligner and so_far, range(*ends))
            errors = []
            for error in training.advance(mixture(), until):
                errors.append(error)
                bar.update()
            checkpoint.save([*training.state(), false_faces.rows])
            done = 100 * training.done / training.steps
            log.info("%s: %.0f%%, training error %.3g", plan.name, done, np.mean(errors[-500:]))
    _add_face_bias(network, plan.face_bias)
    return finish()


def _add_face_bias(network: Network, log_odds: float) -> None:
    if log_odds:
        network.parameters[-1][Output.FACE] += log_odds / OUTPUT_UNITS[Output.FACE]
