"""Keeps a simulation's ROS traffic away from real robots."""

import os

DOMAIN = 87


def local_only_environment() -> dict[str, str]:
    """Return the variables that confine discovery to this machine, in a domain of its own."""
    taken = os.environ.get("ROS_DOMAIN_ID", "").strip() == str(DOMAIN)
    # Each of these could name other hosts. Empty means unset.
    peers = (
        "ROS_STATIC_PEERS",
        "ROS_DISCOVERY_SERVER",
        "FASTRTPS_DEFAULT_PROFILES_FILE",
        "FASTDDS_DEFAULT_PROFILES_FILE",
        "CYCLONEDDS_URI",
    )
    return {name: "" for name in peers if name in os.environ} | {
        "ROS_DOMAIN_ID": str(DOMAIN + taken),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_LOCALHOST_ONLY": "",  # deprecated, but if set it overrides the range
    }


def private_namespace() -> str:
    """Return a namespace that no robot, and no other demo, on this machine uses."""
    return f"/amn_demo_{os.getpid()}"
