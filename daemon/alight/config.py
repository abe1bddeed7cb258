"""Settings: one TOML file and `--set KEY=VALUE`. docs/configuration.md describes every key."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from .errors import UserError

T = TypeVar("T")
MOST_TEXT_BYTES = 256 << 20
Role = Literal["ground", "sky", "ahead"]
InputSize = Literal["small", "default", "large"]
Degrees = Annotated[float, Meta(ge=-360, le=360)]
Pitch = Annotated[float, Meta(ge=-90, le=90)]
Yaw = Annotated[float, Meta(ge=-180, le=180)]
Seconds = Annotated[float, Meta(ge=0, le=3600)]
Passphrase = Annotated[str, Meta(min_length=16)]


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


def own_folder(chosen: str | None, name: str) -> Path:
    usual = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state", "alight", name)
    return Path(os.path.expanduser(chosen or usual))  # noqa: PTH111, which raises for a user with no home


class Camera(Section, frozen=True):
    source: str = "/dev/video0"
    role: Role = "ground"
    size: tuple[Annotated[int, Meta(ge=64, le=8192)], Annotated[int, Meta(ge=64, le=8192)]] = (1280, 720)
    fov: Annotated[float, Meta(ge=10, le=140)] = 80.0
    mount: tuple[Degrees, Degrees, Degrees] | None = None
    gimbal: bool = False
    delay: Annotated[float, Meta(ge=0, le=1)] = 0.05
    short_shutter: bool = True
    gimbal_id: Annotated[int, Meta(ge=1, le=255)] | None = None
    gimbal_from_body: bool | None = None

    @property
    def kind(self) -> Literal["sim", "usb", "csi", "gstreamer", "stream", "recording"]:
        if self.source == "sim":
            return "sim"
        if self.source.isdigit() or self.source.startswith(("/dev/video", "/dev/v4l/")):
            return "usb"
        if re.fullmatch(r"csi(:\d)?", self.source):
            return "csi"
        if self.source.startswith(("gst:", "rtp://")):
            return "gstreamer"
        return "stream" if self.source.lower().startswith(("rtsp://", "rtsps://", "udp://")) else "recording"

    @property
    def live(self) -> bool:
        return self.kind != "recording"

    @property
    def turned(self) -> tuple[float, float, float]:
        """Roll, pitch and yaw on whatever carries it. By default along it, but a fixed ground camera looks down."""
        return self.mount or (0.0, -90.0 if self.role == "ground" and not self.gimbal else 0.0, 0.0)

    @property
    def name(self) -> str:
        """The source as it may be shown. A stream's address can hold a password anywhere but in its host."""
        if address := re.fullmatch(r"(\w+://)([^/?]*)(.*)", self.source, re.DOTALL):
            return address[1].lower() + ("camera" if "@" in address[3] else address[2].rpartition("@")[2])
        return "gst:pipeline" if self.source.startswith("gst:") else self.source


class FurtherCamera(Camera, frozen=True):
    model: str | None = None
    input_size: InputSize = "default"

    def plain(self, role: Role) -> Camera:
        return replace(Camera(*(getattr(self, name) for name in Camera.__struct_fields__)), role=role)


class Sky(Section, frozen=True):
    motion: bool = True
    gait: bool = False
    context: bool = False
    cloud_filter: bool = False
    second_look: bool = True


class Gimbal(Section, frozen=True):
    follow_drones: bool = False
    pitch: tuple[Pitch, Pitch] = (-90.0, 30.0)
    yaw: tuple[Yaw, Yaw] = (-160.0, 160.0)
    rate: Annotated[float, Meta(ge=1, le=720)] = 90.0
    lag: Annotated[float, Meta(ge=0, le=0.5)] = 0.1
    knobs: tuple[Annotated[int, Meta(ge=5, le=18)], ...] = tuple(range(6, 15))


class Zmq(Section, frozen=True):
    publish: str = "tcp://127.0.0.1:5556"
    request: str = "tcp://127.0.0.1:*"
    key: Passphrase | None = None


class Shm(Section, frozen=True):
    enabled: bool = True
    name: Annotated[str, Meta(pattern=r"^[\w-]{1,100}$")] | None = None


class Mavlink(Section, frozen=True):
    url: str | None = None
    baud: Annotated[int, Meta(ge=9600, le=4_000_000)] = 921_600
    key: Annotated[str, Meta(min_length=1)] | None = None
    switch: Annotated[int, Meta(ge=5, le=18)] | None = None
    system: Annotated[int, Meta(ge=1, le=255)] | None = None


class Place(Section, frozen=True):
    lat: Annotated[float, Meta(ge=-90, le=90)]
    lon: Annotated[float, Meta(ge=-180, le=180)]


class Landing(Section, frozen=True):
    rotor_radius: Annotated[float, Meta(gt=0, le=5)] = 0.5
    position_error: Annotated[float, Meta(ge=0, le=10)] = 0.5
    person_distance: Annotated[float, Meta(ge=4, le=30)] = 5.0
    search_height: Annotated[float, Meta(ge=5, le=120)] = 20.0
    commit_height: Annotated[float, Meta(ge=1, le=4)] = 2.0
    speed: Annotated[float, Meta(ge=0.5, le=8)] = 4.0
    descent_speed: Annotated[float, Meta(ge=0.3, le=3)] = 1.5
    max_seconds: Seconds = 120.0
    safe_point: Place | None = None
    steer_failsafe: bool = True
    steer_metres: Annotated[float, Meta(ge=0, le=35)] = 20.0
    steer_seconds: Annotated[float, Meta(ge=0, le=60)] = 15.0

    @property
    def clearance(self) -> float:
        return self.rotor_radius + self.position_error


class Crowd(Section, frozen=True):
    people: Annotated[int, Meta(ge=2, le=10_000)] = 10
    action: Literal["alert", "hold", "climb", "safe_point"] = "alert"
    distance: Annotated[float, Meta(ge=1, le=200)] = 10.0
    climb: Annotated[float, Meta(ge=1, le=100)] = 10.0


class Avoid(Section, frozen=True):
    speed: Annotated[float, Meta(ge=0.5, le=15)] = 3.0
    radius: Annotated[float, Meta(ge=0.2, le=10)] = 1.2
    seconds: Annotated[float, Meta(ge=1, le=20)] = 3.0
    goal: Place | None = None
    send_ranges: bool = False


class Log(Section, frozen=True):
    enabled: bool = True
    folder: str | None = None
    megabytes: Annotated[float, Meta(ge=1, le=1e7)] = 2000.0

    @property
    def path(self) -> Path:
        return own_folder(self.folder, "logs")


class Console(Section, frozen=True):
    listen: Annotated[str, Meta(pattern=r"^.+:\d{1,5}$")] = "127.0.0.1:5580"
    key: Passphrase | None = None
    certificate: str | None = None
    pool: str | None = None


class Sim(Section, frozen=True):
    seed: Annotated[int, Meta(ge=0)] = 0
    walk_in: bool = False
    intruder: bool = True


class Config(Section, frozen=True):
    control: bool = False
    model: str | None = None
    input_size: InputSize = "default"
    engine: Literal["auto", "tflite", "onnx", "tensorrt"] = "auto"
    fp16: bool = True
    hot: Annotated[float, Meta(ge=40, le=125)] = 80.0
    min_score: Annotated[float, Meta(ge=0, le=1)] | None = None
    threads: Annotated[int, Meta(ge=1, le=64)] = 2
    key_frames: Annotated[int, Meta(ge=1, le=30)] | None = None
    camera: Camera = Camera()
    cameras: dict[Role, FurtherCamera] = {}
    sky: Sky = Sky()
    gimbal: Gimbal = Gimbal()
    zmq: Zmq = Zmq()
    shm: Shm = Shm()
    mavlink: Mavlink = Mavlink()
    landing: Landing = Landing()
    crowd: Crowd = Crowd()
    avoid: Avoid = Avoid()
    log: Log = Log()
    console: Console = Console()
    sim: Sim = Sim()

    @property
    def by_role(self) -> dict[str, Camera]:
        return {self.camera.role: self.camera, **{role: each.plain(role) for role, each in self.cameras.items()}}

    @property
    def has_gimbal(self) -> bool:
        return self.on_gimbal is not None

    @property
    def on_gimbal(self) -> Camera | None:
        """A camera that the gimbal carries. `load` sees to it that all of them describe the gimbal alike."""
        return next((camera for camera in self.by_role.values() if camera.gimbal), None)

    @property
    def gimbal_id(self) -> int | None:
        return self.on_gimbal.gimbal_id if self.on_gimbal else None

    def shown(self) -> dict[str, Any]:
        """As plain values, less every secret."""
        values: dict[str, Any] = msgspec.to_builtins(self)
        for section in ("zmq", "mavlink", "console"):
            values[section]["key"] = None
        for role, camera in self.by_role.items():
            values["cameras"].get(role, values["camera"])["source"] = camera.name
        return values

    def each_camera(self) -> list["Config"]:
        """The settings for each camera's own vision process."""
        further = [
            replace(self, camera=each.plain(role), model=each.model, input_size=each.input_size)
            for role, each in self.cameras.items()
        ]
        return [self, *further]


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MOST_TEXT_BYTES:
            raise UserError(f"{path}: over the limit of {MOST_TEXT_BYTES >> 20} MiB")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    except UnicodeError as error:
        raise UserError(f"{path}: not UTF-8 text") from error


def _parse(path: Path) -> dict[str, Any]:
    try:
        return msgspec.toml.decode(read_text(path), type=dict)
    except msgspec.DecodeError as error:
        raise UserError(f"{path}: not valid TOML: {error}") from error


def _validate(values: dict[str, Any], kind: type[T], origin: object) -> T:
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).replace("`", "").partition(" - at $.")
        if unknown := re.fullmatch("Object contains unknown field (.*)", problem, re.DOTALL):
            key = f"{place}.{unknown[1]}" if place else unknown[1]
            raise UserError(f"{origin}: unknown key {key}") from error
        where = f"{origin}: {place}" if place else origin
        raise UserError(f"{where}: {problem}") from error


def read_toml(path: Path | None, kind: type[T], settings: Sequence[str] = ()) -> T:
    """The defaults, then the file, then each KEY=VALUE."""
    values = _parse(path) if path else {}
    _validate(values, kind, path)
    return override(values, kind, settings)


def override(values: dict[str, Any], kind: type[T], settings: Sequence[str]) -> T:
    for setting in settings:
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not equals:
            raise UserError(f"--set {setting}: expected KEY=VALUE")
        *sections, name = key.split(".")
        table = values
        for section in sections:
            table = table.setdefault(section, {})
            if not isinstance(table, dict):
                raise UserError(f"unknown key {key}")
        # Text stays text, and validation turns it into a number where one is wanted.
        try:
            table[name] = msgspec.toml.decode(f"v={text}")["v"] if text.startswith(("[", "{", '"')) else text
        except msgspec.DecodeError as error:
            raise UserError(f"--set {key}: not a valid TOML value") from error
    return _validate(values, kind, "setting")


def load(path: Path | None = None, settings: Sequence[str] = ()) -> Config:
    config = read_toml(path, Config, settings)
    if config.crowd.action == "safe_point" and config.landing.safe_point is None:
        raise UserError("crowd.action is safe_point, but landing.safe_point is not set")
    for name, (least, most) in ("pitch", config.gimbal.pitch), ("yaw", config.gimbal.yaw):
        if least > most:
            raise UserError(f"gimbal.{name} must be the least angle, then the most")
    if config.camera.role in config.cameras:
        raise UserError(f"camera and cameras.{config.camera.role} have the same role; there is one camera for each")
    for camera in config.by_role.values():
        if not camera.live and re.match(r"\w+://", camera.source):
            raise UserError(
                f"camera {camera.name}: only rtsp, udp and rtp addresses are read; others need a gst: pipeline"
            )
    if len({(each.gimbal_id, each.gimbal_from_body) for each in config.by_role.values() if each.gimbal}) > 1:
        raise UserError("alight drives one gimbal, so its cameras must have the same gimbal_id and gimbal_from_body")
    devices = [each.source for each in config.by_role.values() if each.kind in ("usb", "csi")]
    if len(set(devices)) < len(devices):
        raise UserError(f"two cameras have the source {devices[0]}, which can be opened only once")
    return config
