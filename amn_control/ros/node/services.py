"""The controller's services. They wait for their work without holding up the executor."""

from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.parameter import Parameter
from rclpy.task import Future
from std_srvs.srv import SetBool, Trigger

from amn_control.ros.jobs.arm import ArmJob
from amn_control.ros.jobs.control import ControlJob
from amn_control.ros.node.model_store import ModelStore


def create_services(job: ControlJob, store: ModelStore) -> list[Any]:
    node, group = job.node, ReentrantCallbackGroup()
    executor: Any = node.executor

    def on_worker(task: Callable[[], str]) -> Any:
        async def serve(request: Any, response: Any) -> Any:
            done: Any = Future(executor=executor)
            work = store.submit(task)
            work.add_done_callback(lambda _: executor.create_task(done.set_result, work.result()))
            response.success, response.message = await done
            return response

        return serve

    def set_learning(enabled: bool) -> Any:
        def serve(request: Any, response: Any) -> Any:
            (result,) = node.set_parameters([Parameter("learning.enabled", value=enabled)])
            response.success, response.message = result.successful, result.reason
            return response

        return serve

    def excite(request: Any, response: Any) -> Any:
        try:
            if not isinstance(job, ArmJob):
                raise ValueError("only an arm in the mode `track` can be excited")
            (job.excite if request.data else job.brake)()
            response.success = True
        except ValueError as error:
            response.message = str(error)
        return response

    def stop(request: Any, response: Any) -> Any:
        with job.lock:
            job.stop("~/stop was called")
            response.success, response.message = True, job.controller.stopped
        return response

    def resume(request: Any, response: Any) -> Any:
        try:
            with job.lock:
                job.resume()
            response.success = True
        except ValueError as error:
            response.message = str(error)
        return response

    offered = {
        "stop": (Trigger, stop),
        "resume": (Trigger, resume),
        "save_model": (Trigger, on_worker(store.save)),
        "load_model": (Trigger, on_worker(store.load)),
        "reset_model": (Trigger, on_worker(store.reset)),
        "freeze_learning": (Trigger, set_learning(False)),
        "resume_learning": (Trigger, set_learning(True)),
        "excite": (SetBool, excite),
    }
    return [
        node.create_service(kind, f"~/{name}", serve, callback_group=group)
        for name, (kind, serve) in offered.items()
    ]
