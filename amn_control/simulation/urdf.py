"""Robot descriptions for the simulator."""

from pathlib import Path

DEMO_ARM = Path(__file__).with_name("arm.urdf")
GAZEBO_WORLD = DEMO_ARM.with_name("arm_world.sdf")


def chain(count: int) -> str:
    """Return an arm of any number of joints, hanging down, about 1 m long and 10 kg in all."""
    length, mass = 1 / count, 10 / count
    inertia = mass * (length**2 / 12 + 0.002)
    parts = ['<link name="link0"/>']
    for k in range(1, count + 1):
        effort = 20 + 150 * (1 - (k - 1) / count) ** 2
        parts.append(
            f'<link name="link{k}"><inertial><origin xyz="0.01 0 {-length / 2}"/>'
            f'<mass value="{mass}"/><inertia ixx="{inertia}" iyy="{inertia}" '
            f'izz="{0.003 * mass}" ixy="0" ixz="0" iyz="0"/></inertial></link>'
            f'<joint name="joint{k}" type="revolute"><parent link="link{k - 1}"/>'
            f'<child link="link{k}"/><origin xyz="0 0 {-length}"/>'
            f'<axis xyz="{("0 1 0", "0 0 1", "1 0 0")[(k - 1) % 3]}"/>'
            f'<limit lower="-2" upper="2.4" effort="{effort}" velocity="4"/></joint>'
        )
    return f'<robot name="chain">{"".join(parts)}</robot>'
