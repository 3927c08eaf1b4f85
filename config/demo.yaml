# The demo's simulated arm. The plant reads its interface and rate from here too.
# demo.launch.py adds robot_description.
/**:
  ros__parameters:
    joints: [waist, shoulder, elbow, forearm_roll, wrist_pitch, wrist_roll]
    command_interface: effort
    update_rate: 500.0
    use_sim_time: true
    guard:
      required: false  # only for a simulation
    gains:
      waist: {p: 627.0, i: 7520.0, d: 56.4}
      shoulder: {p: 1160.0, i: 13900.0, d: 104.0}
      elbow: {p: 338.0, i: 4050.0, d: 30.4}
      forearm_roll: {p: 28.3, i: 340.0, d: 2.55}
      wrist_pitch: {p: 34.2, i: 410.0, d: 3.07}
      wrist_roll: {p: 14.7, i: 177.0, d: 1.33}
