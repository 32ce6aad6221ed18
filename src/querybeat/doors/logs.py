"""How a node writes its log."""

import logging

from querybeat.config import Config


def set_up_logging(config: Config) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("querybeat").setLevel(logging.INFO)
