"""A `--model cmd:` for the scripted server. It spares each test the import of litellm.

python scripted_client.py URL NAME
"""

import json
import sys
from urllib.request import ProxyHandler, build_opener

if __name__ == "__main__":
    url, name = sys.argv[1:]
    body = {"model": name, "messages": [{"role": "user", "content": sys.stdin.read()}]}
    opener = build_opener(ProxyHandler({}))
    with opener.open(f"{url}/chat/completions", json.dumps(body).encode()) as reply:
        print(json.load(reply)["choices"][0]["message"]["content"])
