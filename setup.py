from glob import glob

from setuptools import setup

setup(
    python_requires=">=3.12",  # in setup.cfg it would become an object that colcon cannot read
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/amn_control"]),
        ("share/amn_control", ["package.xml"]),
        ("share/amn_control/launch", glob("launch/*.launch.py")),
        ("share/amn_control/config", glob("config/*.yaml")),
        # `ros2 run` and `ros2 launch` look here. Each forwards to its namesake in bin/.
        ("lib/amn_control", glob("resource/lib/*")),
    ],
)
