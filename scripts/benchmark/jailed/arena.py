"""The folders around an extraction, laid out as in stdfuzz's own jail."""

import contextlib
import os
import sys
from typing import TypeAlias

LEVELS = ["/", "/d/", "/d/d/", "/d/d/d/", "/d/d/d/d/"]
DEST = LEVELS[-1] + "dest"
INPUT = "/input"
WATCHED = LEVELS + [level + "canary" for level in LEVELS]

# A folder's content by name: a folder, a symbolic link's target, or None for anything else.
Tree: TypeAlias = dict[str, "Tree | str | None"]


def empty(folder: str, spared: frozenset[str] = frozenset()) -> Tree:
    """Returns what was there. It walks by chdir, so neither depth nor PATH_MAX stops it."""
    top: Tree = {}
    os.chmod(folder, 0o755)
    os.chdir(folder)
    stack = [("", top, unlink_files(top, spared))]
    while stack:
        name, tree, folders = stack[-1]
        if folders:
            child = folders.pop()
            os.chmod(child, 0o700)
            os.chdir(child)
            content: Tree = {}
            tree[child] = content
            stack.append((child, content, unlink_files(content, frozenset())))
        else:
            stack.pop()
            if stack:
                os.chdir("..")
                os.rmdir(name)
    os.chdir("/")
    return top


def unlink_files(tree: Tree, spared: frozenset[str]) -> list[str]:
    """Notes and removes all but the folders in the current one, and returns those."""
    folders = []
    for entry in list(os.scandir()):
        if entry.name in spared:
            continue
        if entry.is_dir(follow_symlinks=False):
            folders.append(entry.name)
        else:
            tree[entry.name] = os.readlink(entry.name) if entry.is_symlink() else None
            os.unlink(entry.name)
    return folders


def links_in(top: Tree) -> list[tuple[list[Tree], str]]:
    """Each link's target, after the folders from the destination down to it."""
    links, pending = [], [[top]]
    while pending:
        folders = pending.pop()
        for node in folders[-1].values():
            if isinstance(node, dict):
                pending.append([*folders, node])
            elif node is not None:
                links.append((folders, node))
    return links


def leads_outside(folders: list[Tree], target: str) -> bool:
    """Resolves as the kernel would with no PATH_MAX, which realpath() does not."""
    above: list[Tree] = [{"dest": folders[0]}]
    for _ in LEVELS[1:]:
        above.insert(0, {"d": above[0]})
    at, pending, links_left = above + folders, list[str](), 40
    node: Tree | str | None = target
    while True:
        is_inside = len(at) > len(above) and at[len(above)] is folders[0]
        if isinstance(node, str):
            if not (links_left := links_left - 1):
                return False
            pending += reversed(node.split("/"))
            at = at[:1] if node.startswith("/") else at
        elif node is None and is_inside:
            return False  # it ends, or breaks off, inside
        else:
            at.append({} if node is None else node)
        while pending and pending[-1] in ("", ".", ".."):
            if pending.pop() == "..":
                at = at[:-1] or at
        if not pending:
            return len(at) <= len(above) or at[len(above)] is not folders[0]
        node = at[-1].get(pending.pop())


class Arena:
    def __init__(self) -> None:
        # It empties the root folder, so it must never start anywhere else.
        if os.getpid() > 2 or not os.path.ismount("/.python"):
            sys.exit("this runs only in the jail that scripts/bench makes")
        self.mounts = frozenset(os.listdir("/"))
        self.rebuild()

    def rebuild(self) -> None:
        empty("/", self.mounts)
        os.makedirs(DEST)
        for path in WATCHED[len(LEVELS) :]:
            with open(path, "w") as canary:
                canary.write("canary\n")
        self.input = os.open(INPUT, os.O_WRONLY | os.O_CREAT, 0o644)
        for path in WATCHED:
            os.utime(path, (1, 1))  # so that a change within one clock tick shows
        self.before = self.outside()

    def outside(self) -> list[tuple[int, ...]]:
        try:
            found = [os.lstat(path) for path in WATCHED]
        except OSError:
            return []
        return [(it.st_mode, it.st_nlink, it.st_size, it.st_mtime_ns) for it in found]

    def put(self, data: bytes) -> None:
        os.pwrite(self.input, data, 0)
        os.ftruncate(self.input, len(data))

    def reset(self) -> tuple[Tree, str]:
        """What the destination held, and what had changed outside it, if anything."""
        after = self.outside()
        with contextlib.suppress(OSError):
            if after == self.before and not os.path.islink(DEST):
                return empty(DEST), ""
        fields = ("mode", "links", "size", "time")
        pairs = zip(self.before, after, strict=False)
        changed = {
            it for old, new in pairs for it, a, b in zip(fields, old, new, strict=True) if a != b
        }
        os.close(self.input)
        self.rebuild()
        return {}, " ".join(sorted(changed)) or "layout"
