"""What `run.json` and each line of `results.jsonl` hold. docs/predicting.md describes the fields."""

from typing import Any, Literal

from msgspec import Struct, field

FORMAT = 1

Measures = dict[str, Any]
"""One crack, as `Crack.to_json` gives it."""

Key = tuple[str, int | None]
"""A picture's `image` and `frame`."""


class ModelUsed(Struct):
    name: str
    architecture: str
    checksum: str
    terms: str


class Origin(Struct, kw_only=True):
    """The run that first marked a picture which `measure` was given.

    Attributes:
        cracks: How many it found.
        edited: Whether the mask has since been changed in another tool.
        changes: What a review had changed in the mask before it was exported, as counts.
    """

    model: ModelUsed | None
    threshold: float | None
    cracks: int | None
    edited: bool = False
    changes: dict[str, int] = field(default_factory=dict)


class Run(Struct, kw_only=True):
    """How a folder's results are made. `measure` has no `model`.

    Attributes:
        left_out: For `measure` on an exported run, why some of that run's inputs were not exported, by name.
    """

    format: int = FORMAT
    model: ModelUsed | None
    settings: dict[str, Any]
    left_out: dict[str, str] = field(default_factory=dict)


class Record(Struct, kw_only=True):
    """A photo, a raster or a video's frame. `cracks` of None are unknown, rather than none."""

    image: str
    frame: int | None
    status: Literal["ok", "failed"]
    error: str | None = None
    mask: str | None = None
    cracks: list[Measures] | None = None
    doubtful: list[Measures] | None = None
    unusable: str | None = None
    copy_of: str | None = None
    time_s: float | None = None
    frames_taken: int | None = None
    source: str = ""
    stamp: str = ""
    digest: str | None = None
    photo_digest: str | None = None
    mask_digest: str | None = None
    width: int | None = None
    height: int | None = None
    crack_px: int | None = None
    mask_rule: str | None = None
    scale: dict[str, Any] | None = None
    position: dict[str, float] | None = None
    photo: str | None = None
    shapes: str | None = None
    overlay: str | None = None
    preview: str | None = None
    geojson: str | None = None
    doubtful_masks: dict[str, str] = field(default_factory=dict)
    origin: Origin | None = None

    @property
    def key(self) -> Key:
        return self.image, self.frame

    @property
    def files(self) -> list[str]:
        """Its mask and side files, within the run's folder."""
        names = (
            self.mask,
            self.shapes,
            self.overlay,
            self.preview,
            self.geojson,
            *self.doubtful_masks.values(),
        )
        return [name for name in names if name]

    @property
    def photo_file(self) -> str | None:
        """The picture that it is about. That is the `source`, unless the source is a mask."""
        return self.source if self.mask_rule is None else self.photo
