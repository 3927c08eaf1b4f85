"""Options for the environments beside .venv."""

import pytest

ROS_AND_URDF = ("rclpy", "pinocchio", "xacro")


def pytest_addoption(parser):
    parser.addoption("--gazebo-python", help="an interpreter that has Gazebo's bindings")
    parser.addoption(
        "--without-ros-or-urdf",
        action="store_true",
        help="skip each test that turns out to need ROS 2 or a URDF",
    )


def missing_module(error):
    """The module of ROS 2 or for URDFs whose absence led to this error, if any."""
    while error is not None:
        if isinstance(error, ModuleNotFoundError) and (
            error.name in ROS_AND_URDF
            or str(error.name).endswith(("_msgs", "_srvs", "_interfaces"))
        ):
            return error.name
        error = error.__cause__ or error.__context__
    return None


def excuse(report, config, error):
    if report.failed and config.option.without_ros_or_urdf:
        # The command line turns the error into a message.
        printed = (name for name in ROS_AND_URDF if f"{name} is not installed" in report.capstderr)
        if name := missing_module(error) or next(printed, None):
            report.outcome, report.longrepr = "skipped", (report.fspath, 0, f"needs {name}")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    return excuse((yield), item.config, call.excinfo and call.excinfo.value)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    failure = report.call.excinfo if report.failed else None
    return excuse(report, collector.config, failure and failure.value)
