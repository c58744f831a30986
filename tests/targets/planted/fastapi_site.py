"""A FastAPI site that runs the fault named in the path, on a thread of its pool."""

import faults
from fastapi import FastAPI

application = FastAPI()


@application.get("/{fault}")
def view(fault: str):
    faults.plant(fault)
