"""The one loader of public pretrained weights, each pinned to a revision and a checksum."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from features.errors import ExtractorError
from features.files import file_digest

Tensors = dict[str, np.ndarray]
FILE_NAME = "model.safetensors"


@dataclass(frozen=True)
class Pretrained:
    """A file of weights on huggingface.co, or (with no `revision`) one that users supply."""

    repository: str
    revision: str = ""
    sha256: str = ""

    def file_in(self, folder: str) -> Path:
        """Return the file of these weights in a user's folder."""
        name = self.repository.rpartition("/")[2]
        choices = [Path(folder, name, FILE_NAME), Path(folder, f"{name}.safetensors")]
        for path in [*choices, Path(folder, FILE_NAME)]:
            if path.is_file():
                return path
        raise ExtractorError(f"No weights for {self.repository} in {folder}: put {choices[0]}.")

    def identity(self, folder: str | None) -> str:
        """The checksum of the weights that `load` would give, without downloading them."""
        return file_digest(self.file_in(folder)) if folder else self.sha256

    def load(self, folder: str | None = None) -> Tensors:
        """Return the tensors, from a user's folder or else from the hub."""
        return load_file(self.file_in(folder) if folder else self._download())

    def _download(self) -> Path:
        from huggingface_hub import hf_hub_download

        try:
            # With a commit as the revision, a copy on disk is used without asking the hub.
            path = Path(hf_hub_download(self.repository, FILE_NAME, revision=self.revision))
        except Exception as error:  # the hub's client raises its HTTP library's own errors
            raise ExtractorError(
                f"Could not download {self.repository} from huggingface.co ({error}). "
                "Copy ~/.cache/huggingface from a machine that has it, or give `extract` the "
                f"folder of its {FILE_NAME} with --weights."
            ) from error
        if file_digest(path) != self.sha256:
            raise ExtractorError(f"{path.resolve()} is damaged. Delete it and run again.")
        return path


INCEPTION_V3 = Pretrained(
    "timm/inception_v3.tv_in1k",
    "393d84cc85c467d8fbc0dc81a65c04e87a32572c",
    "9c452c63a67fd03a38a78c401ba12d4be0e926df63c93403de3a29f6df20fefb",
)
RESNET_18 = Pretrained(
    "timm/resnet18.a1_in1k",
    "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
)
RESNET_50 = Pretrained(
    "timm/resnet50.a1_in1k",
    "767268603ca0cb0bfe326fa87277f19c419566ef",
    "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
)
DINOV2_SMALL = Pretrained(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
)
ALEXNET = Pretrained("alexnet")
