"""The stages of training, from the pools in a folder to the networks' arrays."""

from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from functools import partial
from math import ceil
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from edgegaze.arrays import Array
from training.gaze import fairface, lids, model, relabel, steadying, tiles
from training.gaze.batches import Batches, Cropper
from training.gaze.crops import IS_FACE
from training.gaze.losses import eye_loss, face_loss, misread_heads, proposal_loss
from training.gaze.pool import Pool
from training.gaze.scenes import Scenes
from training.gaze.train import train

PROPOSAL_STEPS, PROPOSAL_TILES, PROPOSAL_RATE = 36_000, 48, 4e-3
START = Path(__file__).with_name("start.npz")
"""The networks of edgegaze 0.3.0, from which these go on."""


class Stage(NamedTuple):
    name: str
    shares: Mapping[str, int]
    """Each pool's pairs in a batch."""
    steps: int
    rate: float
    least_harshness: float = 1.0
    """Faces that are spoilt past recognition teach a network that any smudge may be one."""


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
STEADY_EYE = Stage("eye-steady", {"real-eyes": 22, "scanned-eyes": 8, "rendered-eyes": 2}, 30_000, 6e-4, 0.3)
STEADY_FACE = Stage(
    "face-steady",
    {"real-faces": 17, "scanned-faces": 5, "clutter-faces": 2, "alarm-faces": 4}
    | {"portrait-faces": 1, "rendered-faces": 2, "rough-faces": 1},
    25_000,
    4e-4,
    0.3,
)
BLENDED_SHARE = 0.15
"""The trained weights are mixed, at this share, with those that they began as (Wortsman and others, 2022).
The mixture differs less from person to person than either. A short stage then takes out the biases that it
brings."""
START_SHARES, TEACHER_SHARES = (0.55, 0.5), (0.8, 0.75)
"""How much of the photographs' yaw and pitch is taken from the first network, and then from the teacher."""


class Trainer(NamedTuple):
    """Trains on the pools in `work`, for `length` times as many steps as the stages have."""

    work: Path
    seed: int = 0
    length: float = 1.0

    def proposals(self) -> model.ProposalNetwork:
        """The detector's first network."""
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
        """The detector's second network. Half way, it labels the heads that are turned too far for the
        mesh."""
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
        """The face network that runs on every frame. It needs the labels that `check` leaves."""
        use_one_thread(self.seed)
        network, pools = model.FaceNetwork(model.FACE), self.pools(FACE, is_taught=True)
        self.teach_face(network, FACE, pools, 0.25)
        return self.steadied(network, STEADY_FACE, pools)

    def teacher(self) -> model.EyeNetwork:
        """A larger eye network, which learns from photographs that the first one has helped to label."""
        use_one_thread(self.seed)
        pools, first, teacher = self.pools(EYE), model.EyeNetwork(model.EYE), model.EyeNetwork(model.TEACHER)
        self.start(first, pools, EYE)
        self.teach_eye(teacher, TEACHER, self.relabelled(pools, first.eval(), START_SHARES))
        return teacher

    def eye(self, teacher: model.EyeNetwork) -> dict[str, Array]:
        """The eye network that runs on every frame. It needs the labels that `check` leaves."""
        use_one_thread(self.seed)
        pools, network = self.pools(EYE), model.EyeNetwork(model.EYE)
        pools["real-eyes"] = relabel.with_heads(pools["real-eyes"], Pool.load(self.work, "taught-faces"))
        pools = self.relabelled(pools, teacher, TEACHER_SHARES)
        np.save(self.work / relabel.FINAL, pools["real-eyes"].labels)
        self.teach_eye(network, EYE, pools)
        self.blend(network, pools)
        return self.steadied(network, STEADY_EYE, pools)

    def blend(self, network: model.EyeNetwork, pools: Mapping[str, Pool]) -> None:
        """Mix a trained eye `network` with its starting weights, and train it for the stage `BLEND`."""
        with np.load(START) as first:
            mixture = {
                name: BLENDED_SHARE * np.float32(array) + (1 - BLENDED_SHARE) * np.float32(first[name])
                for name, array in network.arrays().items()
            }
        self.start(network.train(), pools, BLEND, mixture)
        self.teach_eye(network, BLEND, pools)

    def steadied(
        self, network: model.EyeNetwork | model.FaceNetwork, stage: Stage, pools: Mapping[str, Pool]
    ) -> dict[str, Array]:
        """Return the arrays of a trained `network`, after it has been steadied as `steadying` describes."""
        frozen, is_eye = deepcopy(network).eval(), isinstance(network, model.EyeNetwork)
        outputs = steadying.EYE_OUTPUTS if is_eye else steadying.FACE_OUTPUTS

        def read(reader: torch.nn.Module, heads: Tensor | None, crops: Tensor) -> Tensor:
            """Return the `reader`'s outputs (N, V, K) for V cuts of N pictures, with these `heads` (N, 2)."""
            each = crops.flatten(0, 1)[:, None]
            flat = (
                reader(each) if heads is None else reader(each, heads.repeat_interleave(crops.shape[1], 0))[0]
            )
            return flat.unflatten(0, crops.shape[:2])

        def losses(done: int) -> Iterator[Tensor]:
            batches = self.batches(pools, stage, network.trunk.crop, done, steadying.CUTS)
            network.eval()  # The noise of a batch's own statistics would teach it to answer less.
            while True:
                crops, targets = batches.draw()
                heads = misread_heads(targets) if is_eye else None
                student, teacher = partial(read, network, heads), partial(read, frozen, heads)
                yield steadying.steadying_loss(student, teacher, crops, outputs)

        self._teach(network, stage, pools, losses)
        return network.arrays()

    def pools(self, stage: Stage, *, is_taught: bool = False) -> dict[str, Pool]:
        """Those of a stage, and those whose patches hide parts of its crops."""
        names = {name: name for name in (*stage.shares, "real-faces", "clutter-faces")}
        if is_taught:
            names |= {"real-faces": "taught-faces", "rough-faces": "taught-rough-faces"}
        return {name: Pool.load(self.work, file) for name, file in names.items()}

    def relabelled(
        self, pools: dict[str, Pool], teacher: model.EyeNetwork, shares: tuple[float, float]
    ) -> dict[str, Pool]:
        """The pools, with the teacher's readings of the photographs mixed into Intel's and the mesh's."""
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
        """Give a network the weights in `arrays`, or else the first one's, and the statistics that go with
        them."""
        batches = self.batches(pools, stage, network.trunk.crop, 0)
        network.adopt(arrays or np.load(START), torch.cat([batches.draw()[0] for _ in range(24)]))

    def batches(
        self, pools: Mapping[str, Pool], stage: Stage, shape: tuple[int, int], done: int, cuts: int = 1
    ) -> Batches:
        taught = {name: pool.part(held_out=False) for name, pool in pools.items()}
        return Batches(Cropper(taught, shape, self.seed + done, cuts), stage.shares, stage.least_harshness)

    def teach_face(
        self, network: model.FaceNetwork, stage: Stage, pools: Mapping[str, Pool], logit_weight: float
    ) -> None:
        def losses(done: int) -> Iterator[Tensor]:
            batches = self.batches(pools, stage, network.trunk.crop, done)
            while True:
                crops, targets = batches.draw()
                outputs = network(crops)
                batches.notice(outputs[:, IS_FACE].detach().numpy())
                yield face_loss(outputs, targets, logit_weight)

        self._teach(network, stage, pools, losses)

    def teach_eye(self, network: model.EyeNetwork, stage: Stage, pools: Mapping[str, Pool]) -> None:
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
        if not network.trunk.norm.num_batches_tracked:
            self.start(network, pools, stage)
        train(network, losses, ceil(self.length * stage.steps), stage.rate, self.work / f"{stage.name}.pt")


def use_one_thread(seed: int) -> None:
    """Seed PyTorch, and keep it to one thread: these networks are too small to share among several."""
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
