"""Writes .litertlm and .task files."""

import io
import struct
import zipfile

import flatbuffers

BINARY, MODEL, SENTENCEPIECE, METADATA, HUGGING_FACE = 1, 3, 4, 5, 6
STRING_TAG = 9


def task(members, padding=0, method=zipfile.ZIP_STORED):
    """A zip archive, which MediaPipe starts with up to four zeros of padding."""
    stream = io.BytesIO()
    stream.write(bytes(padding))
    with zipfile.ZipFile(stream, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return stream.getvalue()


def litertlm(*sections, version=1, block=64):
    """Each section is its type, its content, and perhaps a dict of texts."""

    def table(*fields):
        builder.StartObject(len(fields))
        for slot, (kind, value) in enumerate(fields):
            getattr(builder, f"Prepend{kind}Slot")(slot, value, 0)
        return builder.EndObject()

    def tables(items):
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            builder.PrependUOffsetTRelative(item)
        return builder.EndVector()

    def pair(key, text):
        key, value = builder.CreateString(key), table((link, builder.CreateString(text)))
        return table((link, key), ("Uint8", STRING_TAG), (link, value))

    builder, link, records = flatbuffers.Builder(), "UOffsetTRelative", []
    first, body = 256 * (1 + len(sections)), b""
    for kind, content, *texts in sections:
        pairs = tables([pair(*each) for each in dict(*texts).items()])
        begin, body = first + len(body), body + content + bytes(-len(content) % block)
        ends = ("Uint64", begin), ("Uint64", begin + len(content))
        records.append(table((link, pairs), *ends, ("Uint8", kind)))
    builder.Finish(table((link, 0), (link, table((link, tables(records))))))
    header = bytes(builder.Output())
    opening = b"LITERTLM" + struct.pack("<4IQ", version, 5, 0, 0, 32 + len(header))
    return (opening + header).ljust(first, b"\0") + body


def model_section(content, role="tf_lite_prefill_decode"):
    return MODEL, content, {"model_type": role}
