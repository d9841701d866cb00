"""The stages of training, from the pools in a folder to the networks' arrays."""

from collections.abc import Callable, Iterator, Mapping
from math import ceil
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from edgegaze.arrays import Array
from training.gaze import fairface, lids, model, relabel, tiles
from training.gaze.batches import Batches, Cropper
from training.gaze.crops import IS_FACE
from training.gaze.losses import eye_loss, face_loss, proposal_loss
from training.gaze.pool import Pool
from training.gaze.scenes import Scenes
from training.gaze.train import train

PROPOSAL_STEPS = 36_000
"""The batches that the proposal network is trained on."""
PROPOSAL_TILES = 48
"""The tiles in each of those batches."""
PROPOSAL_RATE = 4e-3
"""Its highest learning rate."""
START = Path(__file__).with_name("start.npz")
"""The networks of edgegaze 0.3.0, whose weights the face, check and eye networks start from."""


class Stage(NamedTuple):
    """One period of training for a network."""

    name: str
    """Names the file in which its progress is kept."""
    shares: Mapping[str, int]
    """The pairs of crops that a batch takes from each pool, by the pool's name."""
    steps: int
    rate: float
    """The highest learning rate."""
    least_harshness: float = 1.0
    """The weakest augmentation of a batch, from 0 to 1. Faces that are all augmented past recognition would
    teach a network that any smudge may be one."""


_FACES = {"real-faces": 24, "scanned-faces": 20, "portrait-faces": 2, "rendered-faces": 3, "rough-faces": 2}
POSE_TEACHER = Stage("check-1", _FACES | {"clutter-faces": 3, "alarm-faces": 10}, 8000, 3e-3)
CHECK = Stage(
    "check-2",
    _FACES | {"scanned-faces": 8, "rough-faces": 3, "clutter-faces": 3, "alarm-faces": 21},
    17_000,
    2e-3,
    0.25,
)
FACE = Stage(
    "face",
    _FACES | {"real-faces": 33, "scanned-faces": 15, "clutter-faces": 2, "alarm-faces": 7},
    60_000,
    2e-3,
    0.6,
)
TEACHER = Stage("teacher", {"real-eyes": 30, "scanned-eyes": 33, "rendered-eyes": 1}, 18_000, 3e-3)
EYE = Stage("eye", {"real-eyes": 38, "scanned-eyes": 23, "rendered-eyes": 3}, 80_000, 2e-3)
BLEND = Stage("eye-blend", {"real-eyes": 34, "scanned-eyes": 22, "rendered-eyes": 8}, 1000, 6e-5)
BLENDED_SHARE = 0.15
"""The trained eye network's share in a mean of its weights with those that it started from (Wortsman and
others, "Robust Fine-Tuning of Zero-Shot Models"). The mixture's error differs less from person to person than
either network's. The short stage `BLEND` then removes the biases that mixing brings."""
START_SHARES = 0.55, 0.5
"""The starting network's share in the photographs' yaw and pitch, as the teacher learns them. The rest is
Intel's labels."""
TEACHER_SHARES = 0.8, 0.75
"""The teacher's share in those labels, as the small eye network learns them."""


class Trainer(NamedTuple):
    """A trainer of all the networks on the pools in `work`, for `length` times each stage's steps."""

    work: Path
    seed: int = 0
    length: float = 1.0

    def proposals(self) -> model.ProposalNetwork:
        """Train and return the detector's proposal network."""
        use_one_thread(self.seed)
        network = model.ProposalNetwork()

        def losses(done: int) -> Iterator[Tensor]:
            names = *tiles.PASTED, "clutter-faces", "real-eyes"
            pools = {name: Pool.load(self.work, name).part(held_out=False) for name in names}
            batches = tiles.Tiles(
                Scenes.load(self.work, held_out=False), pools, PROPOSAL_TILES, self.seed + done
            )
            while True:
                inputs, targets = batches.draw()
                loss, alarms = proposal_loss(network(inputs), targets)
                batches.remember(alarms.numpy())
                yield loss

        train(network, losses, ceil(self.length * PROPOSAL_STEPS), PROPOSAL_RATE, self.work / "proposals.pt")
        return network

    def check(self) -> dict[str, Array]:
        """Train the detector's check network, and return its arrays.

        Half way, it labels the heads that are turned too far for MediaPipe's face mesh, in the pools
        `taught-faces` and `taught-rough-faces`.
        """
        use_one_thread(self.seed)
        network, pools = model.FaceNetwork(model.CHECK), self.pools(CHECK)
        meshed, rough = pools["real-faces"], pools["rough-faces"]
        self.teach_face(
            network, POSE_TEACHER, pools | {"real-faces": relabel.without_large_turns(meshed)}, 0.3
        )
        if not Pool.exists(self.work, "taught-faces"):
            taught = relabel.read_heads(network, pools, "real-faces")[:, :2]
            poses = relabel.read_heads(network, pools, "rough-faces")[:, None, :2]
            Pool(rough.patches, poses).save(self.work, "taught-rough-faces")
            relabel.with_taught_poses(meshed, taught).save(self.work, "taught-faces")
        self.teach_face(network, CHECK, self.pools(CHECK, is_taught=True), 1.5)
        return {name.replace("face", "check"): array for name, array in network.arrays().items()}

    def face(self) -> dict[str, Array]:
        """Train the face network, and return its arrays. `check` must have run, for its labels."""
        use_one_thread(self.seed)
        network = model.FaceNetwork(model.FACE)
        self.teach_face(network, FACE, self.pools(FACE, is_taught=True), 0.25)
        return network.arrays()

    def teacher(self) -> model.EyeNetwork:
        """Train and return the larger eye network, on photographs that the starting one helps to label."""
        use_one_thread(self.seed)
        pools, first, teacher = self.pools(EYE), model.EyeNetwork(model.EYE), model.EyeNetwork(model.TEACHER)
        self.start(first, pools, EYE)
        self.teach_eye(teacher, TEACHER, self.relabelled(pools, first.eval(), START_SHARES))
        return teacher

    def eye(self, teacher: model.EyeNetwork) -> dict[str, Array]:
        """Train the small eye network on the `teacher`'s labels, and return its arrays, after `check`."""
        use_one_thread(self.seed)
        pools, network = self.pools(EYE), model.EyeNetwork(model.EYE)
        pools["real-eyes"] = relabel.with_heads(pools["real-eyes"], Pool.load(self.work, "taught-faces"))
        pools = self.relabelled(pools, teacher, TEACHER_SHARES)
        np.save(self.work / relabel.FINAL, pools["real-eyes"].labels)
        self.teach_eye(network, EYE, pools)
        return self.blended(network, pools)

    def blended(self, network: model.EyeNetwork, pools: Mapping[str, Pool]) -> dict[str, Array]:
        """Return a trained eye `network`'s arrays after mixing by `BLENDED_SHARE`, and the stage `BLEND`."""
        with np.load(START) as first:
            mixture = {
                name: BLENDED_SHARE * np.float32(array) + (1 - BLENDED_SHARE) * np.float32(first[name])
                for name, array in network.arrays().items()
            }
        self.start(network.train(), pools, BLEND, mixture)
        self.teach_eye(network, BLEND, pools)
        return network.arrays()

    def pools(self, stage: Stage, *, is_taught: bool = False) -> dict[str, Pool]:
        """Load a `stage`'s pools, and those that supply its occluders. `is_taught` takes `check`'s labels."""
        names = {name: name for name in (*stage.shares, "real-faces", "clutter-faces")}
        if is_taught:
            names |= {"real-faces": "taught-faces", "rough-faces": "taught-rough-faces"}
        return {name: Pool.load(self.work, file) for name, file in names.items()}

    def relabelled(
        self, pools: dict[str, Pool], teacher: model.EyeNetwork, shares: tuple[float, float]
    ) -> dict[str, Pool]:
        """Return the `pools` with the `teacher`'s yaw and pitch mixed into the photographs' by `shares`."""
        (patches, labels), looking = pools["real-eyes"], np.load(self.work / fairface.SOURCES)["chance"]
        outputs = relabel.read(teacher, pools)
        gaze = relabel.gaze_of(outputs, labels, looking)
        labels = relabel.mixed(relabel.with_pitch_restored(labels, looking), gaze, shares)
        return pools | {"real-eyes": Pool(patches, lids.judged(labels, outputs))}

    def start(
        self,
        network: model.EyeNetwork | model.FaceNetwork,
        pools: Mapping[str, Pool],
        stage: Stage,
        arrays: Mapping[str, Array] | None = None,
    ) -> None:
        """Give `network` the weights in `arrays`, or else in `START`, with the `stage`'s batch statistics."""
        batches = self.batches(pools, stage, network.trunk.crop, 0)
        network.adopt(arrays or np.load(START), torch.cat([batches.draw()[0] for _ in range(24)]))

    def batches(self, pools: Mapping[str, Pool], stage: Stage, shape: tuple[int, int], done: int) -> Batches:
        """Return a `stage`'s batches of crops of a `shape`. The steps already `done` vary the seed."""
        taught = {name: pool.part(held_out=False) for name, pool in pools.items()}
        return Batches(Cropper(taught, shape, self.seed + done), stage.shares, stage.least_harshness)

    def teach_face(
        self, network: model.FaceNetwork, stage: Stage, pools: Mapping[str, Pool], logit_weight: float
    ) -> None:
        """Train a face `network` for a `stage`. `logit_weight` weights telling faces from other things."""

        def losses(done: int) -> Iterator[Tensor]:
            batches = self.batches(pools, stage, network.trunk.crop, done)
            while True:
                crops, targets = batches.draw()
                outputs = network(crops)
                batches.notice(outputs[:, IS_FACE].detach().numpy())
                yield face_loss(outputs, targets, logit_weight)

        self._teach(network, stage, pools, losses)

    def teach_eye(self, network: model.EyeNetwork, stage: Stage, pools: Mapping[str, Pool]) -> None:
        """Train an eye `network` for a `stage`."""

        def losses(done: int) -> Iterator[Tensor]:
            batches = self.batches(pools, stage, network.trunk.crop, done)
            while True:
                yield eye_loss(network, *batches.draw(), stage.shares.get("real-eyes", 0))

        self._teach(network, stage, pools, losses)

    def _teach(
        self,
        network: model.EyeNetwork | model.FaceNetwork,
        stage: Stage,
        pools: Mapping[str, Pool],
        losses: Callable[[int], Iterator[Tensor]],
    ) -> None:
        """Run or resume a `stage`, from the weights in `START` if the `network` is untrained."""
        if not network.trunk.norm.num_batches_tracked:
            self.start(network, pools, stage)
        train(network, losses, ceil(self.length * stage.steps), stage.rate, self.work / f"{stage.name}.pt")


def use_one_thread(seed: int) -> None:
    """Seed PyTorch, and keep it to one thread: these networks are too small to share among several."""
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
