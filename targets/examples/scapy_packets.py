"""Scapy, offline and with its default settings: frames, capture files, and a stream of frames."""

import io
import ipaddress
import struct
from collections.abc import Iterator
from typing import Any

from scapy.error import Scapy_Exception
from scapy.layers.dns import DNS
from scapy.layers.inet import ICMP
from scapy.layers.inet import IP
from scapy.layers.inet import TCP
from scapy.layers.inet import UDP
from scapy.layers.inet6 import ICMPv6EchoRequest
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import ARP
from scapy.layers.l2 import Dot1Q
from scapy.layers.l2 import Ether
from scapy.sendrecv import sniff
from scapy.utils import rdpcap

LIBRARY = "scapy"
MODULES = ["scapy.packet", "scapy.fields", "scapy.utils", "scapy.sendrecv", "scapy.layers"]
RAISES = (Scapy_Exception,)
REFERENCE = {"frame": "packet"}
HEADER_LENGTH = 14


def capture(frames: list[bytes]) -> bytes:
    head = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)
    return head + b"".join(struct.pack("<4I", 0, 0, len(it), len(it)) + it for it in frames)


LINK = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
V4, V6 = IP(src="192.0.2.1", dst="192.0.2.2"), IPv6(src="2001:db8::1", dst="2001:db8::2")
PAYLOADS = [
    V4 / UDP(sport=1024, dport=53) / DNS(),
    V4 / TCP(options=[("MSS", 1460)]) / b"text",
    V4 / ICMP(),
    V6 / UDP(sport=1024, dport=1025),
    V6 / ICMPv6EchoRequest(),
    Dot1Q() / ARP(hwsrc=LINK.src, psrc=V4.src, pdst=V4.dst),
]
FRAMES = [bytes(LINK / it) for it in PAYLOADS]
SEEDS = [*FRAMES, capture(FRAMES[:2])]


def fuzz_frame(data: bytes) -> dict[str, object]:
    """Ether"""
    fields: dict[str, object] = {"length": len(data)}
    if len(data) < HEADER_LENGTH:
        return fields
    # A layer that has fallen back to Raw gives no field, and so is not compared.
    layer: Any = Ether(data)
    fields["ether_src"], fields["ether_dst"] = (
        bytes.fromhex(it.replace(":", "")) for it in (layer.src, layer.dst)
    )
    layer = layer.payload
    while type(layer) is Dot1Q:
        layer = layer.payload
    if type(layer) in (IP, IPv6):
        fields["src"], fields["dst"] = (
            ipaddress.ip_address(it).packed for it in (layer.src, layer.dst)
        )
        if type(layer.payload) in (TCP, UDP):
            fields["sport"], fields["dport"] = layer.payload.sport, layer.payload.dport
    return fields


def fuzz_capture(data: bytes) -> int:
    """rdpcap"""
    return len(rdpcap(io.BytesIO(data)))


def stream_frames(items: list[bytes]) -> Iterator[str]:
    """sniff(offline=...)"""
    for packet in sniff(offline=io.BytesIO(capture(items))):
        # What the caller does with a damaged packet is no part of the reading.
        yield repr(packet) if packet.original == items[-1] else ""
