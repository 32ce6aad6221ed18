"""A cluster that really stops answering: a SQLite file whose folder its commands take away."""

import json

SCRIPT = """
cd "$(dirname "$0")"
echo "$*" >> commands
if [ -e "fail-$1" ]; then echo "No capacity for $QUERYBEAT_CLUSTER" >&2; exit 3; fi
while [ -e "hold-$1" ]; do sleep 0.02; done
case $1 in
    resume) [ -e boots-slowly ] || [ -e on ] || mv off on || [ -e on ] ;;
    suspend) [ -e off ] || mv on off || [ -e off ] ;;
esac
"""


class SleepyCluster:
    """The cluster `lake`. It starts out stopped."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "off").mkdir(parents=True)
        (folder / "commands").touch()
        (folder / "control").write_text(SCRIPT)

    def toml(self, **settings):
        control = ["sh", str(self.folder / "control")]
        keys = {
            "url": f"sqlite:///{self.folder}/on/lake.db",
            "resume": [*control, "resume"],
            "suspend": [*control, "suspend"],
            "scale": [*control, "scale", "to={size}"] if "max_size" in settings else None,
            "idle_seconds": 60,
            **settings,
        }
        lines = [f"{key} = {json.dumps(value)}\n" for key, value in keys.items() if value]
        return "[clusters.lake]\n" + "".join(lines)

    @property
    def commands(self):
        return (self.folder / "commands").read_text().splitlines()

    def start(self):
        (self.folder / "off").rename(self.folder / "on")

    def stop(self):
        (self.folder / "on").rename(self.folder / "off")

    def set(self, flag):
        (self.folder / flag).touch()

    def clear(self, flag):
        (self.folder / flag).unlink()
