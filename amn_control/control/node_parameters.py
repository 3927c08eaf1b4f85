"""Parameters that only the ROS nodes read."""

from amn_control.control.parameter import Parameter

NODE_PARAMETERS = (
    Parameter("autostart", bool, True, "Configure and activate without a lifecycle manager."),
    Parameter("use_sim_time", bool, False, "Take the time from `/clock`.", live=True),
)
