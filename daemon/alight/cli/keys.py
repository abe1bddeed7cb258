"""alight keys"""

import argparse
import secrets

from ..config import Config
from ..links.bus import server_key


def main(args: argparse.Namespace, config: Config) -> int:
    key = secrets.token_urlsafe(32)
    login = secrets.token_urlsafe(16)
    print(
        "# For the config on the aircraft and on the ground. Whoever has any of these can watch and command alight.",
        f'[zmq]\nkey = "{key}"',
        f"# In your own subscriber, curve_serverkey is: {server_key(key).decode()}",
        f'\n[console]\nkey = "{login}"',
        sep="\n",
    )
    return 0
