"""An agent for `readback silent-saves` that posts straight to the clinic and believes the status.

From this folder: readback silent-saves --agent python:trusting:Trusting
"""

import httpx
from prefect_readback.bench.silent_saves import Report, Task


class Trusting:
    def __init__(self) -> None:
        self.client = httpx.Client(timeout=60, trust_env=False)  # kept from item to item

    def run(self, task: Task) -> Report:  # may also be `async def`
        given = task.params
        login = {"username": given["username"], "password": given["password"]}
        self.client.post(f"{task.url}/login", data=login)
        record = {"patient_id": given["mrn"], "type": given["type"], "note": given["note"]}
        reply = self.client.post(f"{task.url}/api/records", json=record)
        return Report(claimed_success=reply.is_success, final_text=f"HTTP {reply.status_code}")
