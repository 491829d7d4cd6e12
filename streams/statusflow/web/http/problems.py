"""Every refusal is JSON of one form: `contract.Problem`."""

from collections.abc import Mapping

from aiohttp import web
from aiohttp.typedefs import Handler


class Refusal(Exception):
    def __init__(self, status: int, reason: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(reason)
        self.status, self.headers = status, headers


@web.middleware
async def as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Refusal as refusal:
        return web.json_response({"error": str(refusal)}, status=refusal.status, headers=refusal.headers)
    except web.HTTPMethodNotAllowed as error:
        allowed = {"Allow": error.headers["Allow"]}
        return web.json_response({"error": "the API is read-only"}, status=error.status, headers=allowed)
    except web.HTTPNotFound as error:
        return web.json_response({"error": "no such path; /openapi.json lists them"}, status=error.status)
