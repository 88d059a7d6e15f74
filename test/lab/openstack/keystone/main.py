"""Runs Debian's Keystone in its own root. `prepare` makes the database that each later start copies."""
import base64
import gc
import json
import os
import shutil
import socket
import sys
import threading
import types
import warnings
from wsgiref import simple_server

CONFIG = "/opt/keystone.conf"
PREPARED = "/var/lib/keystone.db"
warnings.simplefilter("ignore")
# The root has no resolver, and the name is only for logs.
socket.getfqdn = lambda name="": "keystone"

os.mkdir("/tmp/keys", 0o700)
with open("/tmp/keys/0", "wb") as key:
    key.write(base64.urlsafe_b64encode(os.urandom(32)))


def load():
    # These halve the start. No login uses eventlet's resolver or SAML's XML schemas.
    os.environ.update(EVENTLET_NO_GREENDNS="yes", SETUPTOOLS_USE_DISTUTILS="stdlib")
    sys.modules["saml2.xml.schema"] = types.SimpleNamespace(node_to_schema=None, XMLSchemaError=Exception)
    gc.disable()
    from keystone.server.flask import core

    sys.argv[1:] = []
    application = core.initialize_application(name="public", config_files=[CONFIG])
    gc.freeze()
    gc.enable()
    return application


def prepare():
    application = load()
    from keystone.cmd import bootstrap
    from keystone.common.sql import upgrades

    upgrades.offline_sync_database_to_version()
    steps = bootstrap.Bootstrapper.__new__(bootstrap.Bootstrapper)
    steps.reader_role_name, steps.member_role_name, steps.admin_role_name = "reader", "member", "admin"
    steps.immutable_roles = True
    steps._bootstrap_default_domain()
    steps._bootstrap_reader_role()
    steps._bootstrap_member_role()
    steps._bootstrap_admin_role()
    shutil.copy("/tmp/keystone.db", PREPARED)


def serve():
    def leave_with_parent():
        sys.stdin.read()
        os._exit(0)

    threading.Thread(target=leave_with_parent, daemon=True).start()
    shutil.copy(PREPARED, "/tmp/keystone.db")
    keystone = load()
    import administration

    def application(environ, respond):
        environ["wsgi.url_scheme"] = "https"
        if not environ["PATH_INFO"].startswith("/lab/"):
            return keystone(environ, respond)
        arguments = json.loads(environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"])))
        with keystone.test_request_context():
            result = getattr(administration, environ["PATH_INFO"][5:])(**arguments)
        respond("200 OK", [("Content-Type", "application/json")])
        return [json.dumps(result).encode()]

    simple_server.WSGIRequestHandler.log_message = lambda *_: None
    simple_server.WSGIServer.request_queue_size = 512
    # One request at a time suits SQLite.
    server = simple_server.make_server("127.0.0.1", 0, application)
    print(server.server_port, flush=True)
    server.serve_forever()


{"prepare": prepare, "serve": serve}[sys.argv[1]]()
