"""Serves a spec with FastMCP: fastmcp_server.py SPEC UPSTREAM TOKEN PORT."""

import json
import sys
from pathlib import Path

import httpx2
from fastmcp import FastMCP

spec, upstream, token, port = sys.argv[1:]
client = httpx2.AsyncClient(base_url=upstream, headers={"Authorization": f"Bearer {token}"})
server = FastMCP.from_openapi(json.loads(Path(spec).read_text()), client=client)
server.run("http", host="127.0.0.1", port=int(port), json_response=True, show_banner=False, log_level="error")
