"""Stands for Azure's public hosts: azure_front.py PORT AZURITE_PORT CERTIFICATE KEY ACCOUNT_KEY SECRET.

Clients reach it as their HTTPS proxy, and it connects to nothing but Azurite. It answers for the cloud's
metadata, Entra and the management service itself, and passes on what is for a blob.
"""
import http.client
import http.server
import json
import ssl
import sys
import urllib.parse

port, azurite, certificate, key, account_key, secret = sys.argv[1:]
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(certificate, key)
CLOUD = {
    "authentication": {"loginEndpoint": "https://login.azure.localhost/", "audiences": ["https://manage"]},
    "resourceManager": "https://manage.azure.localhost/",
    "suffixes": {"storage": "azure.localhost"},
}


class Front(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        with tls.wrap_socket(self.connection, server_side=True) as inner:
            Front(inner, self.client_address, self.server)
        self.close_connection = True

    def answer(self, status, body, headers=()):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() not in ("connection", "content-length", "transfer-encoding"):
                self.send_header(name, value)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def serve(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        service, bearer = self.headers["host"].split(".")[0], self.headers.get("authorization", "")
        if service == "meta":
            self.answer(200, CLOUD)
        elif service == "login":
            form = dict(urllib.parse.parse_qsl(body.decode()))
            if secret in (form.get("client_secret"), form.get("client_assertion")):
                self.answer(200, {"access_token": "for " + form["scope"].removesuffix("/.default"), "expires_in": 3600})
            else:
                self.answer(401, {"error": "invalid_client", "error_description": "Wrong secret."})
        elif service == "manage" and bearer == "Bearer for https://manage":
            self.answer(200, {"keys": [{"value": account_key}]})
        elif bearer == "Bearer for https://storage.azure.com":
            # Azurite takes tokens only over TLS of its own, so one who has a token sees an empty container.
            self.answer(404, b"", [("x-ms-error-code", "BlobNotFound")])
        else:
            blobs = http.client.HTTPConnection("127.0.0.1", int(azurite))
            blobs.request(self.command, self.path, body, dict(self.headers))
            reply = blobs.getresponse()
            self.answer(reply.status, reply.read(), reply.getheaders())

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve


server = http.server.ThreadingHTTPServer(("127.0.0.1", int(port)), Front)
server.daemon_threads = True
server.serve_forever()
