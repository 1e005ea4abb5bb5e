"""The published models that presets name. Each is pinned, so a new upload changes no result."""

TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
#: Another for many languages. It is half the download, and no better on the whole.
GRANITE_MODEL = "ibm-granite/granite-embedding-97m-multilingual-r2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
VISION_MODEL = "facebook/dinov2-small"
LARGE_TEXT_MODEL = "sentence-transformers/all-mpnet-base-v2"
LARGE_VISION_MODEL = "google/siglip-base-patch16-224"

REVISIONS = {
    TEXT_MODEL: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    GRANITE_MODEL: "d0638e6c9b1f30388df3fd3187951b547c422883",
    MULTILINGUAL_MODEL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    VISION_MODEL: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    LARGE_TEXT_MODEL: "e8c3b32edf5434bc2275fc9bab85f82640a19130",
    LARGE_VISION_MODEL: "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
}
# The SHA-256 by which a copy of a default model is known under any name.
DEFAULT_WEIGHTS = {
    "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db": TEXT_MODEL,
    "f3ea88b230492811046145513710e76b4cc8c2ad49e8708da0e7247e548903be": GRANITE_MODEL,
    "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b": MULTILINGUAL_MODEL,
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1": VISION_MODEL,
    "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8": LARGE_VISION_MODEL,
}
