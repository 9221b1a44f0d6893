"""Noticing that a file lies on a network file system."""

import re
from pathlib import Path

_NETWORKED = re.compile(
    r"nfs\d?|cifs|smb3|smbfs|lustre|gpfs|beegfs|ceph|glusterfs|afs|9p|panfs|wekafs|pvfs2"
    r"|fuse\.(sshfs|glusterfs|ceph-fuse|s3fs|gcsfuse|juicefs|rclone|daos)"
)


def network_file_system(path: Path, mounts: Path = Path("/proc/self/mounts")) -> str | None:
    """Return the type of the file system that holds `path`, if it is a network one (Linux)."""
    try:
        lines = mounts.read_text("utf-8", "surrogateescape").split("\n")
    except OSError:
        return None
    # A later mount on the same folder hides an earlier one.
    kinds = {
        Path(re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), fields[1])): fields[2]
        for fields in (line.split(" ") for line in lines)
        if len(fields) > 2
    }
    kind = next((kinds[folder] for folder in (path, *path.parents) if folder in kinds), "")
    return kind if _NETWORKED.fullmatch(kind) else None
