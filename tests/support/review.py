"""A client of the review server, which acts as one browser tab does."""

import html
import itertools
import json
import re

from grader.review.address import ServerAddress
from grader.review.server import create_app

serials = itertools.count()


class Tab:
    def __init__(self, path, reviewer="First"):
        address = ServerAddress()
        self.client, self.root = create_app(path, reviewer, address).test_client(), address.token
        self.id = f"tab{next(serials):04}"

    def get(self, path):
        response = self.client.get(f"/{self.root}/{path}?tab={self.id}")
        assert response.status_code == 200
        return response.json or response.text

    def send(self, verb, status=200, **fields):
        command = {"verb": verb, "tab": self.id, "serial": next(serials), **fields}
        response = self.client.post(f"/{self.root}/do", json=command)
        assert response.status_code == status, response.text
        return response.json or response.text

    def send_for_answer(self, number, verb, **fields):
        return self.send(verb, targets=self.get(f"mark/proof/{number}")["targets"], **fields)

    def read_form(self, path, name):
        """Return what the form `name` would send, as the page at `path` is now."""
        match = re.search(rf"id=\"{name}[^>]*data-command='([^']*)'", self.get(path))
        return json.loads(html.unescape(match[1]))

    def get_first_comment(self):
        first = self.get("mark/proof/state")["comments"][0]
        return {"item": "proof", "key": first["key"], "version": first["version"]}
