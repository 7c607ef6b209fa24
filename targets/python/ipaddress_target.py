"""ipaddress: against std::net, the ipnet crate and IANA's registries, and read back."""

import contextlib
import ipaddress
import pickle
from collections.abc import Iterable
from itertools import islice
from typing import Any

# IANA's special-purpose registries: the blocks that are not globally reachable, and those within
# them that are. The documentation counts 2002::/16 among the first.
LOCAL = (
    "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24"
    " 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 ::/127"
    " 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 3fff::/20 fc00::/7 fe80::/10"
)
REACHABLE = (
    "192.0.0.9/32 192.0.0.10/32 2001:1::1/128 2001:1::2/128 2001:3::/32 2001:4:112::/48"
    " 2001:20::/28 2001:30::/28"
)
SHARED = "100.64.0.0/10"
BLOCKS = {
    it: [ipaddress.ip_network(block) for block in it.split()] for it in (LOCAL, REACHABLE, SHARED)
}

INPUT = "text"
LIBRARY = "ipaddress"
MODULES = ["ipaddress"]
SEEDS = ["192.0.2.1", "2001:db8::1", "1:2:3:4:5:6:7:8", "::ffff:192.0.2.1", "fe80::1"]
SEEDS += [
    "192.0.2.0/24",
    "10.0.0.0/255.0.0.0",
    "2001:db8::/32",
    "10.0.0.0/8 10.1.0.0/16 11.0.0.0/8",
]
SEEDS += ["::/126 ::2 ::4/127"]
TOKENS = ["::", "%eth0", "255", "ffff", "/0", "/31", "/127", "0.0.0.255", "224.0.0.1", "ff02::1"]
TOKENS += f"{LOCAL} {REACHABLE} {SHARED}".split()
REFERENCE = {"address": "ip", "network": "ip:network", "several": "ip:several"}
RAISES = (ValueError,)
WEIGHTS = {"address": 4, "network": 4, "several": 2, "scope": 2, "write": 2, "divide": 1}
WEIGHTS |= {"written": 0}
OPTIONS: dict[str, list[Any]] = {
    "strict": [True, False],
    "kind": ["ip_address", "ip_network", "ip_interface"],
    "end": [0, -1],
}
MINOR = ["forms_that_change"]
FORMS = "compressed", "exploded", "with_prefixlen", "with_netmask"
# Of a list of networks, as in the reference.
MOST = 12


def listed(networks: Iterable[Any]) -> object:
    return [(it.network_address.packed, it.prefixlen) for it in islice(networks, MOST)]


def fuzz_address(text: str) -> object:
    """ipaddress.ip_address."""
    it = ipaddress.ip_address(text)
    names = "packed compressed scope_id is_loopback is_multicast is_unspecified is_link_local"
    mapped = getattr(it, "ipv4_mapped", None)
    fields = {name: getattr(it, name, None) for name in names.split()}
    return fields | {"ipv4_mapped": mapped and mapped.packed}


def fuzz_network(text: str, strict: bool = True) -> object:
    """ipaddress.ip_network and ip_interface."""
    it = ipaddress.ip_network(text, strict)
    names = "network_address", "broadcast_address", "netmask", "hostmask"
    return {name: getattr(it, name).packed for name in names} | {
        "prefixlen": it.prefixlen,
        "ip": ipaddress.ip_interface(text).ip.packed,
        "supernet": listed([it.supernet()]),
        "subnets": listed(it.subnets()),
    }


def networks_in(text: str) -> list[Any]:
    """Those of the first one's version, and without their zones."""
    every = [ipaddress.ip_network(it, strict=False) for it in text.split(" ")]
    kept = [it for it in every if it.version == every[0].version]
    return [type(it)((int(it.network_address), it.prefixlen)) for it in kept]


def fuzz_several(text: str) -> object:
    """collapse_addresses, summarize_address_range, and how two networks stand to each other."""
    networks = networks_in(text)
    first, last = networks[0], networks[-1]
    ends = min(first[0], last[0]), max(first[-1], last[-1])
    mixed = [it[0] if it.num_addresses == 1 else it for it in networks]
    return {
        "contains": last[0] in first,
        "subnet_of": first.subnet_of(last),
        "supernet_of": first.supernet_of(last),
        "overlaps": first.overlaps(last),
        "collapsed": listed(ipaddress.collapse_addresses(mixed)),
        "summarized": listed(ipaddress.summarize_address_range(*ends)),
    }


def fuzz_scope(text: str, end: int = 0) -> object:
    """is_private and is_global, of the first or the last address of a network."""
    it = ipaddress.ip_network(text, strict=False)[end]
    return {"is_private": it.is_private, "is_global": it.is_global}


def reference_scope(text: str, end: int = 0) -> object:
    it = ipaddress.ip_network(text, strict=False)[end]
    it = getattr(it, "ipv4_mapped", None) or it
    is_local, is_reachable, is_shared = (any(it in one for one in each) for each in BLOCKS.values())
    is_private = is_local and not is_reachable
    return {"is_private": is_private, "is_global": not is_private and not is_shared}


def fuzz_written(text: str, kind: str = "ip_address") -> object:
    """Each written form of an address, a network or an interface."""
    it = getattr(ipaddress, kind)(text)
    layouts = ["s", "b", "#_x", "X", "n"] * (kind == "ip_address")
    return [getattr(it, name, None) for name in FORMS] + [format(it, one) for one in layouts]


def fuzz_write(text: str, kind: str = "ip_address") -> object:
    """Each written form of an address, a network or an interface, read back."""
    read = getattr(ipaddress, kind)
    it = read(text)
    kept = ["pickle"] * (pickle.loads(pickle.dumps(it)) == it)
    for name in FORMS:
        # An IPv6 mask is documented not to be read.
        is_read = hasattr(type(it), name) and (name, it.version) != ("with_netmask", 6)
        with contextlib.suppress(ValueError):
            kept += [name] * (not is_read or read(getattr(it, name)) == it)
    return {"forms_that_change": [name for name in ["pickle", *FORMS] if name not in kept]}


def reference_write(text: str, kind: str = "ip_address") -> object:
    getattr(ipaddress, kind)(text)
    return {"forms_that_change": []}


def fuzz_divide(text: str) -> object:
    """hosts, address_exclude, reverse_pointer and format."""
    it = networks_in(text)[0]
    subnets = [*it.subnets(new_prefix=min(it.prefixlen + 3, it.max_prefixlen))]
    inner = subnets[len(text) % len(subnets)]
    return {
        "hosts": [int(host) for host in islice(it.hosts(), 4)],
        "rest": sorted(other.num_addresses for other in it.address_exclude(inner)),
        "pointer": it[-1].reverse_pointer,
        "numbers": [int(format(it[-1], form), 0) for form in ("#b", "#_X", "#n")],
    }


def reference_divide(text: str) -> object:
    it = networks_in(text)[0]
    start, size = int(it.network_address), 1 << it.max_prefixlen - it.prefixlen
    hosts = range(start + (size > 2), start + size - (size > 2 and it.version == 4))
    last = (start + size - 1).to_bytes(it.max_prefixlen // 8, "big")
    labels = [*map(str, last[::-1]), "in-addr"] if it.version == 4 else [*last.hex()[::-1], "ip6"]
    rest = [size >> bits for bits in (3, 2, 1) if size >> bits]
    names = {"pointer": ".".join([*labels, "arpa"]), "numbers": [start + size - 1] * 3}
    return {"hosts": [*hosts[:4]], "rest": rest} | names
