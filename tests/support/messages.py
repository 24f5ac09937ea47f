"""Config tables and payloads for a publisher under test, and what became of them."""

from headpose_edge.attention import Observation
from headpose_edge.system.clock import Clock


def table(url, *lines):
    return "\n".join(["[[broker]]", f'url = "{url}"', *lines])


def event(kind, **fields):
    return {"type": kind, **Clock().stamp(), "late": False, **fields}


def visit(number):
    return event("visit_started", visit=str(number), visitors=1)


def found(face=1):
    return event("face_found", face=face, pose="front")


def alerts(*active):
    return {"active": list(active), **Clock().stamp()}


def pose():
    return {"time": Clock().timestamp(), "seconds": 0, **Observation(0).as_json()}


def state(publisher, index=0):
    return publisher.status()["brokers"][index]


def visits_at(subscriber):
    return [int(event["visit"]) for event in subscriber.durable()]
