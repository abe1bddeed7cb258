"""What each record of the flight log holds."""

from typing import Any

import msgspec

from ...messages import Preview

FORMAT = 2
METADATA = "alight"
ENCODER = msgspec.json.Encoder(enc_hook=lambda value: value.item())  # a NumPy scalar


def schema(topic: str, value: object) -> tuple[str, bytes]:
    """Its name, and a JSON Schema with no references or unions, which Foxglove cannot follow."""
    if topic == "preview":
        stamp = {"type": "object", "properties": {"sec": {"type": "integer"}, "nsec": {"type": "integer"}}}
        fields = {"timestamp": stamp, "frame_id": {"type": "string"}, "format": {"type": "string"}}
        fields["data"] = {"type": "string", "contentEncoding": "base64"}
        return "foxglove.CompressedImage", ENCODER.encode({"type": "object", "properties": fields})
    if topic in ("command", "dropped", "map"):
        return f"alight.{topic}", b'{"type": "object", "properties": {}}'
    whole = msgspec.json.schema(type(value))

    def flat(part: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in part:
            return flat(whole["$defs"][part["$ref"].rpartition("/")[2]])
        if "anyOf" in part:
            return flat(next(each for each in part["anyOf"] if each.get("type") != "null"))
        if part.get("type") == "array":
            return {"type": "array", "items": flat(part.get("items") or part["prefixItems"][0])}
        if part.get("type") == "object":
            return {"type": "object", "properties": {k: flat(v) for k, v in part.get("properties", {}).items()}}
        return {"type": part.get("type", "string")}

    return f"alight.{topic}", ENCODER.encode(flat(whole))


def encode(value: object) -> bytes:
    if isinstance(value, Preview):  # these fields make it a picture to Foxglove
        stamp = {"sec": int(value.time), "nsec": int(value.time % 1 * 1e9)}
        value = msgspec.to_builtins(value) | {"timestamp": stamp, "frame_id": value.found.camera, "format": "jpeg"}
    return ENCODER.encode(value)
